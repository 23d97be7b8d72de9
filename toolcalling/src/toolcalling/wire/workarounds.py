"""A server may refuse a request that another would take. Say the same thing another way."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import openai

from toolcalling.history import ITEMS, NO_ANSWER, Message, latest_results
from toolcalling.text import as_dict
from toolcalling.tools.results import as_error
from toolcalling.wire.chat import Prompt
from toolcalling.wire.errors import Complaint
from toolcalling.wire.responses import as_request, options_for_chat_alone, without_reasoning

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


def is_overflow(complaint: Complaint) -> bool:
    says_so = complaint.status == 400 and complaint.words.startswith(_OVERFLOW_OPENINGS)
    return says_so or bool(complaint.codes & _OVERFLOW_CODES)


def wants_responses(complaint: Complaint) -> bool:
    """For a request to Chat Completions. No code says this, so the address in the words does."""
    is_about_the_model = complaint.param in ("reasoning_effort", "model", "tools", "")
    names_the_address = "v1/responses" in complaint.words
    return complaint.status in (400, 404) and is_about_the_model and names_the_address


def history_for(complaint: Complaint, messages: list[Message]) -> list[Message] | None:
    """The history without the part that this server cannot read, if it has such a part."""
    if is_overflow(complaint):
        return _without_largest_result(messages)
    if _refuses_reasoning(complaint):
        changed = list(map(without_reasoning, messages))
        return changed if changed != messages else None
    return None


def workaround_for(complaint: Complaint, prompt: Prompt) -> Workaround | None:
    """The change that this refusal calls for, unless it has been made. None loses anything."""
    workaround = _called_for(complaint, prompt)
    if workaround and as_request(workaround(prompt)) != as_request(prompt):
        return workaround
    return None


def explained(
    complaint: Complaint, prompt: Prompt, error: openai.APIStatusError, key: str | None
) -> Exception:
    """The error to raise. Where the fix is one of the assistant's own settings, it is named."""
    if is_overflow(complaint):
        return replace(complaint, status=400).as_error(_TRIM, error.response, key)
    if wants_responses(complaint) and (names := options_for_chat_alone(prompt.options)):
        advice = f"This model needs the Responses API, so take {', '.join(names)} out of options."
        return complaint.as_error(advice, error.response, key)
    if complaint.words and not as_dict(error.body).get("message"):  # the SDK has left them out
        return complaint.as_error(f"Error code: {complaint.status}.", error.response, key)
    return error


def _without_largest_result(messages: list[Message]) -> list[Message] | None:
    """Only the latest results can be to blame: the server has taken all the others before."""
    results = latest_results(messages).values()
    largest = max(results, key=lambda result: len(result["content"]), default=None)
    if largest is None or len(largest["content"]) <= len(TOO_BIG):
        return None
    return [m | {"content": TOO_BIG} if m is largest else m for m in messages]


def _refuses_reasoning(complaint: Complaint) -> bool:
    """Only the model that wrote it can read it, and only under the same account."""
    if "invalid_encrypted_content" in complaint.codes:
        return True
    names_it = complaint.param.endswith("encrypted_content") or "'reasoning'" in complaint.words
    return complaint.is_refusal and complaint.param.startswith("input") and names_it


def _called_for(complaint: Complaint, prompt: Prompt) -> Workaround | None:
    if wants_responses(complaint) and not options_for_chat_alone(prompt.options):
        return _on_responses
    if not complaint.is_refusal:
        return None
    if "invalid_request_message_order" in complaint.codes:
        return _with_an_answer_after_results
    if "stream_options" in (complaint.param or complaint.words):
        return _without_stream_options
    if "'content' field" in complaint.words and not complaint.param:
        return _without_null_content
    if complaint.param.startswith(("response_format", "text.format")):
        return _without_answer_format
    if complaint.param == "tools":
        return _without_tools_beside_answer_format
    if (field := _FIELD_IN_HISTORY.fullmatch(complaint.param)) and field[1] not in _NEEDED_FIELDS:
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
    """By then the model has answered once, and has only to say it again."""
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
