"""What the model is asked for, what the customer is shown, and the check between the two."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from toolcalling.text import fold

from .passages import Passage

SORRY = "Sorry, I could not find that. Try other words, or ask a member of staff."
NOT_FILED = "Nothing was filed."
SHORTEST_QUOTE = 8  # bytes. Any passage holds "the".
LONG_ENOUGH = 40  # letters


class Answer(BaseModel):
    # The model writes these in order, so it finds its evidence before it decides.
    quote: str
    text: str
    kind: Literal["answer", "not_found", "question", "action"]


class Verdict(BaseModel):
    verdict: Literal["yes", "no"]


@dataclass(frozen=True)
class Outcome:
    kind: Literal["answer", "not_found", "question", "action", "withheld"]
    text: str  # what the customer is shown
    sources: Sequence[Passage] = ()
    quote: str = ""
    problem: str | None = None  # why the model's answer was withheld, if it was
    waiting: Sequence[dict[str, Any]] = ()  # the calls that the customer has yet to confirm
    requests: int = 0
    tokens: int | None = 0
    # These two are for the evaluation, and never reach a customer.
    passages: Sequence[Passage] = ()
    draft: str = ""

    def as_json(self) -> dict[str, Any]:
        shown = {k: v for k, v in vars(self).items() if k not in ("passages", "draft")}
        return shown | {"sources": [source._asdict() for source in self.sources]}


def checked(answer: Answer, question: str, passages: Sequence[Passage]) -> Outcome:
    """The model's words are shown only if they are a question, or quote one of these passages."""
    if answer.kind not in ("answer", "question"):
        return Outcome("not_found", SORRY)
    if letters(answer.text) in ("", letters(question)):
        return Outcome("withheld", SORRY, problem="it says nothing new")
    if answer.kind == "question" and re.fullmatch(
        r"(?:[^.!。！\n]|\.\w)+[?？؟]", answer.text.strip()
    ):
        return Outcome("question", answer.text)
    source = next((one for one in passages if is_quoted(answer.quote, one)), None)
    if not source:
        return Outcome("withheld", SORRY, problem="quote not found")
    known = " ".join([question, *(f"{one.heading} {one.text}" for one in passages)])
    if numbers(answer.text) - numbers(known) - set(re.findall(r"\d+", known)):
        return Outcome("withheld", SORRY, problem="number not found")
    is_exact = letters(answer.quote) in letters(source.text)
    return Outcome("answer", answer.text, [source], answer.quote if is_exact else "")


def is_quoted(quote: str, passage: Passage) -> bool:
    """A model may reword the ends of a long quote, so a long enough part of it will do."""
    quoted, whole = letters(quote), letters(f"{passage.heading} {passage.text}")
    if len(quoted.encode()) < SHORTEST_QUOTE:
        return bool(quoted) and quoted == letters(passage.text)
    starts = range(max(len(quoted) - LONG_ENOUGH, 0) + 1)
    return any(quoted[start : start + LONG_ENOUGH] in whole for start in starts)


def numbers(text: str) -> set[str]:
    """Without their separators, so that 2,990 is 2990."""
    return set(re.findall(r"\d+", re.sub(r"(?<=\d)[., ](?=\d{3}(?!\d))", "", fold(text))))


def letters(text: str) -> str:
    """A model may change capitals, spaces and punctuation as it copies."""
    return re.sub(r"[\W_]", "", fold(text))
