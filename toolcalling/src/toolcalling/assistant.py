"""`Assistant` and `AsyncAssistant`. They hold a conversation, and do the steps of `loop.py`."""

import asyncio
import concurrent.futures
import inspect
import json
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import aclosing, closing, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, ClassVar

import openai
from pydantic import BaseModel

from toolcalling import history
from toolcalling.answers import answer_type
from toolcalling.errors import CourseError, ToolError
from toolcalling.history import History, Message, PendingCall, Usage
from toolcalling.loop import (
    Consult,
    Event,
    Invoke,
    Reply,
    Send,
    Step,
    Steps,
    Together,
    Turn,
    drive,
    drive_async,
)
from toolcalling.secrets import hide
from toolcalling.tools.results import as_result
from toolcalling.tools.signatures import is_async
from toolcalling.tools.tool import Tool
from toolcalling.tracing import Trace
from toolcalling.wire.chat import Api, json_or_raise
from toolcalling.wire.streams import StreamReader
from toolcalling.wire.workarounds import Workaround

HAS_THREADS = sys.platform != "emscripten"  # a browser has none


class BaseAssistant:
    """What the two assistants share: their settings, their history, and one turn at a time."""

    _is_async: ClassVar[bool]

    def __init__(
        self,
        client: Any,
        model: str,
        tools: Iterable[Tool] = (),
        system: str | None = None,
        max_steps: int = 8,
        *,
        approve: Callable[[str, dict[str, Any]], object] | None = None,
        pause_for_approval: bool = False,
        on_event: Callable[[Event], object] | None = None,
        options: dict[str, Any] | None = None,
        api: Api = "chat",
        output_type: type[BaseModel] | None = None,
        tracer_provider: Any = None,
    ) -> None:
        self.client, self.model, self.api = client, model, api
        self.tools, self.max_steps, self.options = list(tools), max_steps, options or {}
        self.approve, self.pause_for_approval, self.on_event = approve, pause_for_approval, on_event
        self._system, self._tracer_provider = system, tracer_provider
        self._answer_type = None if output_type is None else answer_type(output_type)
        self._history = History([])
        self._history.open_with(system)
        self._workarounds: list[Workaround] = []
        self._busy = threading.Lock()
        self._check_settings()

    @property
    def messages(self) -> list[Message]:
        return self._history.messages

    @messages.setter
    def messages(self, messages: list[Message]) -> None:
        self._history.messages = messages

    @property
    def pending(self) -> list[PendingCall]:
        """The calls that wait for approval."""
        return self._history.waiting()

    @property
    def unfinished(self) -> set[str]:
        """The ids of the calls whose result in `messages` is only a placeholder."""
        return {id for id, status in self._history.statuses.items() if status != "declined"}

    @property
    def usage(self) -> Usage:
        return self._history.usage

    @property
    def total_tokens(self) -> int | None:
        return self.usage.total

    def save(self) -> str:
        """The conversation as JSON. It can be saved at any moment, even from inside a tool."""
        self._history.make_plain()
        return hide(history.to_text(self._history), self.client.api_key)

    def restore(self, text: str) -> None:
        """Take up a saved conversation, and forget whatever has happened since it was saved."""
        with self._one_at_a_time():
            self._history = history.from_text(text, self._with_defaults)
            self._history.open_with(self._system)

    def trim(self, turns: int) -> None:
        """Keep the system message, and the last `turns` questions with all that came of them."""
        with self._one_at_a_time():
            self._history.trim(turns, {tool.name for tool in self.tools if tool.needs_approval})

    def _with_defaults(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        for tool in self.tools:
            if tool.name == name:
                with suppress(ToolError):  # `resume` will say why it cannot run
                    return tool.prepare(json.dumps(arguments)).arguments
        return arguments

    def _endpoint(self, api: Api) -> Any:
        return self.client.responses if api == "responses" else self.client.chat.completions

    def _new_turn(self) -> Turn:
        self._key = self.client.api_key
        trace = Trace(self._tracer_provider, self._key, self.client.base_url)
        return Turn(self, self._history, self._answer_type, self._workarounds, self._key, trace)

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise CourseError(
                "This assistant is in the middle of a turn. Wait for it to end, or give each "
                "conversation an assistant of its own."
            )
        try:
            self._history.make_plain()
            yield
        finally:
            self._busy.release()

    def _check_settings(self) -> None:
        if not all(isinstance(tool, Tool) for tool in self.tools):
            raise CourseError("Each tool must be a Tool. Wrap a function in Tool.from_function.")
        names = [tool.name for tool in self.tools]
        if twice := [name for name in names if names.count(name) > 1]:
            raise CourseError(f"Two tools have the same name, {twice[0]}. Rename one.")
        if taken := sorted(self.options.keys() & {"model", "messages", "input"}):
            raise CourseError(f"The assistant sets {taken[0]} itself. Take it out of options.")
        if self.max_steps < 1:
            raise CourseError("max_steps must be 1 or more.")
        if self.api not in ("chat", "responses"):
            raise CourseError(f'api must be "chat" or "responses", not {self.api!r:.40}.')
        if not hasattr(self.client, "chat"):
            raise CourseError(
                f"An assistant needs an OpenAI client, not {type(self.client).__name__}. For "
                "another vendor, give openai.OpenAI the base_url of its OpenAI-compatible API."
            )
        if self._is_async and isinstance(self.client, openai.OpenAI):
            raise CourseError("AsyncAssistant needs an AsyncOpenAI, such as lesson.async_client.")
        if not self._is_async and isinstance(self.client, openai.AsyncOpenAI):
            raise _needs_async("This client")
        if not self._is_async and self.on_event and is_async(self.on_event):
            raise _needs_async("on_event")
        for tool in self.tools:
            if tool.is_async and not self._is_async:
                raise _needs_async(tool.name)
            if tool.timeout and not (HAS_THREADS or tool.is_async):
                raise CourseError(
                    f"The timeout of {tool.name} cannot be kept, since a browser has no threads. "
                    "Make the function async and use AsyncAssistant, or leave the timeout out."
                )


class Assistant(BaseAssistant):
    """A conversation with tools. The loop itself is `Turn._loop`."""

    _is_async = False

    def ask(self, question: str, stream: bool = False, *, tool_choice: Any = None) -> Reply:
        with self._one_at_a_time():
            return drive(self._new_turn().ask(question, stream, tool_choice), self._do)

    def resume(self, stream: bool = False, *, approved: Iterable[str] | None = None) -> Reply:
        """Carry on after a pause, an error or max_steps, without running anything again."""
        with self._one_at_a_time():
            return drive(self._new_turn().resume(stream, approved), self._do)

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
            if not request.get("stream"):
                response.read()
                return json_or_raise(response, self._key)
            reader = StreamReader(response, api, self._key)
            for text in reader:
                self._do(Event("text", text))
            return reader.body()

    def _run(self, invoke: Invoke) -> Any:
        if invoke.tool.timeout is None:
            return invoke()
        future = in_thread(invoke)
        if not concurrent.futures.wait([future], invoke.tool.timeout).done:
            raise invoke.timeout_error()
        return future.result()


class AsyncAssistant(BaseAssistant):
    """The same, with `await`. A reply's calls run concurrently, and any function may be async."""

    _is_async = True

    async def ask(self, question: str, stream: bool = False, *, tool_choice: Any = None) -> Reply:
        with self._one_at_a_time():
            return await self._drive(self._new_turn().ask(question, stream, tool_choice))

    async def resume(self, stream: bool = False, *, approved: Iterable[str] | None = None) -> Reply:
        """Carry on after a pause, an error or max_steps, without running anything again."""
        with self._one_at_a_time():
            return await self._drive(self._new_turn().resume(stream, approved))

    async def _drive(self, steps: Steps[Reply]) -> Reply:
        self._consulting = asyncio.Lock()  # a person is asked about one call at a time
        return await drive_async(steps, self._do)

    async def _do(self, step: Step) -> Any:
        match step:
            case Send(api, request):
                return await self._send(api, request)
            case Consult(_, function, arguments):
                async with self._consulting:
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
            if not request.get("stream"):
                await response.aread()
                return json_or_raise(response, self._key)
            reader = StreamReader(response, api, self._key)
            async for text in reader:
                await self._do(Event("text", text))
            return reader.body()

    async def _run(self, invoke: Invoke) -> Any:
        try:
            async with asyncio.timeout(invoke.tool.timeout) as limit:
                # A plain function would hold up every other conversation, and so would a generator.
                outcome = invoke() if invoke.tool.is_async else await _in_thread(invoke)
                if not inspect.isawaitable(outcome):
                    return outcome
                value = await outcome
                if isinstance(value, Iterator):
                    return await _in_thread(partial(as_result, value))
                return as_result(value)
        except TimeoutError:
            if limit.expired():
                raise invoke.timeout_error() from None
            raise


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


def in_thread(function: Callable[[], Any]) -> Future[Any]:
    """A thread of its own: in a pool, a tool that hangs would hold up others, and the exit."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()  # nothing can stop it from here on

    def work() -> None:
        try:
            future.set_result(function())
        except StopIteration as error:  # which asyncio cannot carry
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    if HAS_THREADS:
        threading.Thread(target=copy_context().run, args=[work], daemon=True).start()
    else:
        work()
    return future
