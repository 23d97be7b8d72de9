"""A server may refuse a request that another would take. Say the same thing another way."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import openai

from toolcalling.history.messages import NO_ANSWER, Message, latest_results
from toolcalling.tools.results import as_error
from toolcalling.wire.complaints import Complaint
from toolcalling.wire.replies import as_dict

Request = dict[str, Any]
Mend = Callable[[Request], Request]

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
_OTHER_API = (
    'This model cannot use tools on Chat Completions as it is. Give the assistant api="responses". '
    'Some models also work with options={"reasoning_effort": "none"}.'
)


def is_overflow(complaint: Complaint) -> bool:
    says_so = complaint.status == 400 and complaint.words.startswith(_OVERFLOW_OPENINGS)
    return says_so or bool(complaint.codes & _OVERFLOW_CODES)


def wants_responses(complaint: Complaint) -> bool:
    return complaint.param in ("reasoning_effort", "model") and "v1/responses" in complaint.words


def without_largest_result(messages: list[Message]) -> list[Message] | None:
    """Only the latest results can be to blame: the server has taken all the others before."""
    results = latest_results(messages).values()
    largest = max(results, key=lambda result: len(result["content"]), default=None)
    if largest is None or len(largest["content"]) <= len(TOO_BIG):
        return None
    return [m | {"content": TOO_BIG} if m is largest else m for m in messages]


def mend_for(complaint: Complaint, request: Request) -> Mend | None:
    """The change that this refusal calls for, unless it has been made. None loses anything."""
    if not complaint.is_refusal:
        return None
    mend: Mend
    if "invalid_request_message_order" in complaint.codes:
        mend = _with_an_answer_after_results
    elif "stream_options" in (complaint.param or complaint.words):
        mend = _without_stream_options
    elif "'content' field" in complaint.words and not complaint.param:
        mend = _without_null_content
    else:
        return None
    return mend if mend(request) != request else None


def explained(complaint: Complaint, error: openai.APIStatusError, key: str | None) -> Exception:
    """The error to raise. Where the fix is one of the assistant's own settings, it is named."""
    if is_overflow(complaint):
        return replace(complaint, status=400).as_error(_TRIM, error.response, key)
    if wants_responses(complaint):
        return complaint.as_error(_OTHER_API, error.response, key)
    if complaint.words and not as_dict(error.body).get("message"):  # the SDK has left them out
        return complaint.as_error(f"Error code: {complaint.status}.", error.response, key)
    return error


def _without_stream_options(request: Request) -> Request:
    return {key: value for key, value in request.items() if key != "stream_options"}


def _without_null_content(request: Request) -> Request:
    """For LM Studio."""
    messages = [m | {"content": m.get("content") or ""} for m in request["messages"]]
    return request | {"messages": messages}


def _with_an_answer_after_results(request: Request) -> Request:
    """For Mistral, which takes no question straight after a result."""
    messages: list[Message] = []
    for message in request["messages"]:
        if message["role"] == "user" and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": NO_ANSWER})
        messages.append(message)
    return request | {"messages": messages}
