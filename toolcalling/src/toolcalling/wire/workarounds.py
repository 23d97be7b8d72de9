"""Workarounds for a full context, and for requests that only some servers refuse."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from toolcalling.history import ITEMS, NO_ANSWER, Message, latest_results
from toolcalling.text import as_dict
from toolcalling.tools.results import as_error
from toolcalling.wire.chat import Prompt, chat_request
from toolcalling.wire.errors import ServerError
from toolcalling.wire.responses import options_for_chat_alone, responses_request, without_reasoning

if TYPE_CHECKING:
    import openai

Workaround = Callable[[Prompt], Prompt]

_OVERFLOW_CODES = {"context_length_exceeded", "exceed_context_size_error"}
# Gemini, Mistral and vLLM have no code for it, but a sentence that always opens their message.
_OVERFLOW_OPENINGS = (
    "The input token count",
    "Prompt contains",
    "This model's maximum context length",
)
TOO_BIG = as_error(
    "The tool ran, but its result does not fit in your context. If it only reads, ask for less."
)
_TRIM = (
    "The conversation is too long for the model's context. Drop its oldest turns with "
    "assistant.trim(turns=1), or all of them with turns=0, and ask again."
)
_FIELD_IN_HISTORY = re.compile(r"(?:messages|input)\W.*\.(\w+)")
_NEEDED_FIELDS = {
    "role", "content", "refusal", "tool_calls", "function",
    "type", "id", "call_id", "name", "namespace", "arguments", "summary",
}  # fmt: skip


def is_too_long(error: BaseException) -> bool:
    """Whether the SDK raised this because the request was more than the model's context holds."""
    import openai  # late, so that `plumbing` loads without the SDK

    if not isinstance(error, openai.APIStatusError):
        return False
    return _is_overflow(ServerError.read(error.status_code, error.body))


def _is_overflow(problem: ServerError) -> bool:
    says_so = problem.status == 400 and problem.message.startswith(_OVERFLOW_OPENINGS)
    return says_so or bool(problem.codes & _OVERFLOW_CODES)


def wants_responses(problem: ServerError) -> bool:
    """For a request to Chat Completions. No code says this, so look in the message."""
    is_about_the_model = problem.param in ("reasoning_effort", "model", "tools", "")
    names_the_address = "v1/responses" in problem.message
    return problem.status in (400, 404) and is_about_the_model and names_the_address


def history_for(problem: ServerError, messages: list[Message]) -> list[Message] | None:
    """The history without the part that this server cannot read, if it has such a part."""
    if _is_overflow(problem):
        return _without_largest_result(messages)
    if _refuses_reasoning(problem):
        changed = list(map(without_reasoning, messages))
        return changed if changed != messages else None
    return None


def workaround_for(problem: ServerError, prompt: Prompt) -> Workaround | None:
    """The change to the request that this error calls for, unless it has been made."""
    workaround = _called_for(problem, prompt)
    if workaround and _request(workaround(prompt)) != _request(prompt):
        return workaround
    return None


def explained(
    problem: ServerError, prompt: Prompt, error: "openai.APIStatusError", key: str | None
) -> Exception:
    """The error to raise. Where the fix is one of the assistant's own settings, it is named."""
    if _is_overflow(problem):
        return replace(problem, status=400).as_error(_TRIM, error.response, key)
    if wants_responses(problem) and (names := options_for_chat_alone(prompt.options)):
        advice = f"This model needs the Responses API, so take {', '.join(names)} out of options."
        return problem.as_error(advice, error.response, key)
    if problem.message and not as_dict(error.body).get("message"):  # the SDK has left them out
        return problem.as_error(f"Error code: {problem.status}.", error.response, key)
    return error


def _request(prompt: Prompt) -> dict[str, Any]:
    return chat_request(prompt) if prompt.api == "chat" else responses_request(prompt)


def _without_largest_result(messages: list[Message]) -> list[Message] | None:
    """Only the latest results can be to blame: the server has taken all the others before."""
    results = latest_results(messages).values()
    largest = max(results, key=lambda result: len(result["content"]), default=None)
    if largest is None or len(largest["content"]) <= len(TOO_BIG):
        return None
    return [m | {"content": TOO_BIG} if m is largest else m for m in messages]


def _refuses_reasoning(problem: ServerError) -> bool:
    """Encrypted reasoning can be read only by the model and the account that wrote it."""
    if "invalid_encrypted_content" in problem.codes:
        return True
    names_it = problem.param.endswith("encrypted_content") or "'reasoning'" in problem.message
    return problem.is_bad_request and problem.param.startswith("input") and names_it


def _called_for(problem: ServerError, prompt: Prompt) -> Workaround | None:
    if wants_responses(problem) and not options_for_chat_alone(prompt.options):
        return _on_responses
    if not problem.is_bad_request:
        return None
    if "invalid_request_message_order" in problem.codes:
        return _with_an_answer_after_results
    if "stream_options" in (problem.param or problem.message):
        return _without_stream_options
    if "'content' field" in problem.message and not problem.param:
        return _without_null_content
    if problem.param.startswith(("response_format", "text.format")):
        return _without_answer_format
    if problem.param == "tools":
        return _without_tools_beside_answer_format
    if (field := _FIELD_IN_HISTORY.fullmatch(problem.param)) and field[1] not in _NEEDED_FIELDS:
        return partial(_without_field, field[1])
    return None


def _on_responses(prompt: Prompt) -> Prompt:
    return replace(prompt, api="responses")


def _without_stream_options(prompt: Prompt) -> Prompt:
    return replace(prompt, asks_for_usage=False)


def _without_answer_format(prompt: Prompt) -> Prompt:
    """The answer is still checked against its type, and a correction quotes the schema."""
    return replace(prompt, answer_format=None)


def _without_tools_beside_answer_format(prompt: Prompt) -> Prompt:
    """The format is sent only after a first answer, so the model needs no more tools."""
    if not (prompt.answer_format and prompt.tools):
        return prompt
    options = {k: v for k, v in prompt.options.items() if k not in ("tools", "parallel_tool_calls")}
    return replace(prompt, tools=[], options=options)


def _without_field(name: str, prompt: Prompt) -> Prompt:
    """For what another server added to its model's messages, such as `reasoning_content`."""

    def without(part: Message) -> Message:
        lists = filter(part.get, ("tool_calls", ITEMS))
        inner = {key: list(map(without, part[key])) for key in lists}
        return {key: value for key, value in part.items() if key != name} | inner

    messages = [without(m) if m["role"] == "assistant" else m for m in prompt.messages]
    return replace(prompt, messages=messages)


def _without_null_content(prompt: Prompt) -> Prompt:
    """For LM Studio."""
    messages = [m | {"content": m.get("content") or ""} for m in prompt.messages]
    return replace(prompt, messages=messages)


def _with_an_answer_after_results(prompt: Prompt) -> Prompt:
    """For Mistral, which takes no question straight after a result."""
    messages: list[Message] = []
    for message in prompt.messages:
        if message["role"] == "user" and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": NO_ANSWER})
        messages.append(message)
    return replace(prompt, messages=messages)
