"""Two drivers for the loop in `conversation.py`. They do as it says, and decide nothing."""

import asyncio
import concurrent.futures
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import aclosing, closing, contextmanager
from functools import partial
from typing import Any

import openai

from toolcalling.core.steps import Consult, Event, Invoke, Reply, Send, Step, Steps, Together
from toolcalling.drivers.base import BaseAssistant
from toolcalling.drivers.threads import in_thread
from toolcalling.driving import drive, drive_async
from toolcalling.errors import CourseError
from toolcalling.incoming.reader import ResponseReader
from toolcalling.tools.results import as_result
from toolcalling.tools.signatures import is_async
from toolcalling.wire.requests import Api


class Assistant(BaseAssistant):
    """A conversation with tools. The loop itself is `Conversation._loop`."""

    def ask(self, question: str, stream: bool = False, *, tool_choice: Any = None) -> Reply:
        with self._alone():
            return drive(self._turn(self._asking(question, stream, tool_choice)), self._do)

    def resume(self, stream: bool = False, *, approved: Iterable[str] | None = None) -> Reply:
        """Carry on after a pause, an error or max_steps, without running anything again."""
        with self._alone():
            return drive(self._turn(self._resuming(stream, approved)), self._do)

    def _do(self, step: Step) -> Any:
        match step:
            case Send(api, request):
                return self._send(api, request)
            case Consult(name, function, arguments):
                return _not_awaitable(function(*arguments), name)
            case Invoke(tool):
                with _stray_cancellation_as_error(task=None):
                    return _not_awaitable(self._run(step), tool.name)
            case Event() if self.on_event:
                _not_awaitable(self.on_event(step), "on_event")
            case Together(jobs):
                for job in jobs:
                    drive(job, self._do)

    def _send(self, api: Api, request: dict[str, Any]) -> Any:
        raw = self._endpoint(api).with_raw_response.create(**request)
        with closing(raw.http_response) as response:
            reader = ResponseReader(response, api, bool(request.get("stream")), self._key)
            for text in reader:
                self._do(Event("text", text))
            return reader.body()

    def _run(self, run: Invoke) -> Any:
        if run.tool.timeout is None:
            return run()
        future = in_thread(run)
        if not concurrent.futures.wait([future], run.tool.timeout).done:
            raise run.too_late()
        return future.result()

    def _prepare(self) -> None:
        super()._prepare()
        if isinstance(self.client, openai.AsyncOpenAI):
            raise _needs_async("This client")
        if self.on_event and is_async(self.on_event):
            raise _needs_async("on_event")
        for tool in self.tools:
            if tool.is_async:
                raise _needs_async(tool.name)


class AsyncAssistant(BaseAssistant):
    """The same, with `await`. A reply's calls run concurrently, and any function may be async."""

    async def ask(self, question: str, stream: bool = False, *, tool_choice: Any = None) -> Reply:
        return await self._take(self._asking(question, stream, tool_choice))

    async def resume(self, stream: bool = False, *, approved: Iterable[str] | None = None) -> Reply:
        """Carry on after a pause, an error or max_steps, without running anything again."""
        return await self._take(self._resuming(stream, approved))

    async def _take(self, steps: Steps[Reply]) -> Reply:
        with self._alone():
            self._one_question_at_a_time = asyncio.Lock()
            return await drive_async(self._turn(steps), self._do)

    async def _do(self, step: Step) -> Any:
        match step:
            case Send(api, request):
                return await self._send(api, request)
            case Consult(_, function, arguments):
                async with self._one_question_at_a_time:
                    with _stray_cancellation_as_error(asyncio.current_task()):
                        return await _awaited(function(*arguments))
            case Invoke():
                with _stray_cancellation_as_error(asyncio.current_task()):
                    return await self._run(step)
            case Event() if self.on_event:
                await _awaited(self.on_event(step))
            case Together([only]):
                await drive_async(only, self._do)
            case Together(jobs):
                # One that fails does not cut the others short: they may be half way through.
                running = (drive_async(job, self._do) for job in jobs)
                for ended in await asyncio.gather(*running, return_exceptions=True):
                    if isinstance(ended, BaseException):
                        raise ended

    async def _send(self, api: Api, request: dict[str, Any]) -> Any:
        raw = await self._endpoint(api).with_raw_response.create(**request)
        async with aclosing(raw.http_response) as response:
            reader = ResponseReader(response, api, bool(request.get("stream")), self._key)
            async for text in reader:
                await self._do(Event("text", text))
            return reader.body()

    async def _run(self, run: Invoke) -> Any:
        try:
            async with asyncio.timeout(run.tool.timeout) as limit:
                # A plain function would hold up every other conversation, and so would a generator.
                outcome = run() if run.tool.is_async else await _in_thread(run)
                if not inspect.isawaitable(outcome):
                    return outcome
                value = await outcome
                if isinstance(value, Iterator):
                    return await _in_thread(partial(as_result, value))
                return as_result(value)
        except TimeoutError:
            if limit.expired():
                raise run.too_late() from None
            raise

    def _prepare(self) -> None:
        super()._prepare()
        if isinstance(self.client, openai.OpenAI):
            raise CourseError("AsyncAssistant needs an AsyncOpenAI, such as lesson.async_client.")


@contextmanager
def _stray_cancellation_as_error(task: asyncio.Task[Any] | None) -> Iterator[None]:
    """A function that awaits a cancelled task has failed. Nobody has cancelled the turn."""
    before = task.cancelling() if task else 0
    try:
        yield
    except asyncio.CancelledError as error:
        if task and task.cancelling() > before:
            raise
        raise RuntimeError("It awaited something that had been cancelled.") from error


def _in_thread(function: Callable[[], Any]) -> asyncio.Future[Any]:
    return asyncio.wrap_future(in_thread(function))


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _not_awaitable(value: Any, name: str) -> Any:
    if inspect.iscoroutine(value):
        value.close()  # it has not started, and now never will
    if inspect.isawaitable(value):
        raise _needs_async(name)
    return value


def _needs_async(name: str) -> CourseError:
    return CourseError(f"{name} is async, and Assistant cannot await it. Use AsyncAssistant.")
