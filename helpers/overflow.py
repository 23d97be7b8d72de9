"""What to do when a conversation no longer fits the model: forget the older half of it."""

from toolcalling import Assistant, AsyncAssistant
from toolcalling.plumbing import is_question, is_too_long

__all__ = ["can_make_room", "is_too_long", "make_room"]


def can_make_room(
    assistant: Assistant | AsyncAssistant, error: BaseException, *, keep_last: bool
) -> bool:
    """Whether forgetting would help. Keep the last turn if it is going to be resumed."""
    kept = 1 if keep_last else 0
    return is_too_long(error) and _turns(assistant) > kept


def make_room(assistant: Assistant | AsyncAssistant) -> None:
    assistant.trim(turns=_turns(assistant) // 2)


def _turns(assistant: Assistant | AsyncAssistant) -> int:
    return sum(is_question(message) for message in assistant.messages)
