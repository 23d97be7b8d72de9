"""A conversation as steps: who acts, what is sent, and how the history and its tokens grow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from helpers.lesson import latest_lesson
from helpers.teaching.transcripts import Entry, as_view, entries_by_message, raw_json
from helpers.teaching.views import COLOURS, View, escape, label
from helpers.teaching.widgets import stepper
from toolcalling.plumbing import Usage, call_entries, first_choice, plain
from toolcalling.text import as_dict, shorten


@dataclass(frozen=True)
class Stage:
    """A box in the loop's diagram."""

    words: str
    colour: str
    x: int
    y: int
    width: int


SEND = Stage("Send the history", "blue", 40, 4, 200)
REPLY = Stage("The model replies", "violet", 40, 70, 200)
RUN = Stage("Run each call", "amber", 22, 156, 122)
ANSWER = Stage("Show the answer", "green", 152, 156, 126)
_ARROWS = [
    "M140 42V67m-5-7l5 7l5-7",
    "M83 108V153m-5-7l5 7l5-7",
    "M200 108V153m-5-7l5 7l5-7",
    "M22 175H6V23H37m-7-5l7 5l-7 5",
]


@dataclass(frozen=True)
class Step:
    stage: Stage
    caption: str
    start: int  # the messages from here to `end` are new in this step
    end: int


@dataclass(frozen=True)
class Sent:
    """What went with a request, as far as the lesson's client saw."""

    tools: list[str]
    tokens: int | None  # a scripted reply has no count


def step_through(messages: Any) -> View:
    """Step through a whole Chat Completions history. The token counts are the server's own."""
    messages = plain(list(messages))
    entries, steps = entries_by_message(messages), list(_steps(messages))
    sent = {s.end: _sent(messages[: s.end + 1]) for s in steps if s.stage is SEND}
    figure = stepper([_frame(step, entries, sent) for step in steps])
    return View(figure.html + raw_json(messages), figure.text)


def _steps(messages: list[dict[str, Any]]) -> Iterator[Step]:
    shown = 0
    for index, message in enumerate(messages):
        role, end = message.get("role"), index + 1
        if role == "assistant":
            if shown == index:
                caption = "Your code sends the whole history again, now with the results."
            elif any(earlier.get("role") == "assistant" for earlier in messages[:index]):
                caption = "Your code adds the next question, and sends the whole history again."
            else:
                caption = "Your code sends the question to the model."
            yield Step(SEND, caption, shown, index)
            match len(call_entries(message)):
                case 0:
                    stage, caption = ANSWER, "The model makes no call, so this is its answer."
                case 1:
                    stage, caption = REPLY, "The model asks for a call. It has not run yet."
                case _:
                    stage, caption = REPLY, "The model asks for several calls, which have not run."
            yield Step(stage, caption, index, end)
            shown = end
        elif role == "tool" and [one.get("role") for one in messages[end : end + 1]] != ["tool"]:
            yield Step(RUN, "Your code runs each call, and adds its result.", shown, end)
            shown = end
    if shown < len(messages):
        yield Step(SEND, "Your code adds this, which has no reply yet.", shown, len(messages))


def _sent(history: list[dict[str, Any]]) -> Sent:
    """The request whose reply ends this history."""

    def gist(messages: list[Any]) -> list[Any]:
        return [(one.get("role"), one.get("content") or None) for one in map(as_dict, messages)]

    lesson = latest_lesson()
    for request, response in reversed(lesson.traffic() if lesson else []):
        reply = first_choice(response).get("message")
        if gist([*request.get("messages", []), reply]) == gist(history):
            offered = [as_dict(tool.get("function")) for tool in request.get("tools") or []]
            names = [str(function.get("name")) for function in offered]
            return Sent(names, Usage.read(as_dict(response.get("usage"))).input)
    return Sent([], None)


def _frame(step: Step, entries: list[list[Entry]], sent: dict[int, Sent]) -> View:
    """`sent` holds each request by the number of its messages."""
    earlier = "".join(_one_line(entry) for some in entries[: step.start] for entry in some)
    new = as_view([entry for some in entries[step.start : step.end] for entry in some])
    lines, history = [step.caption, new.text], _live(earlier) + new.html
    if step.stage is SEND:
        request = sent[step.end]
        facts = {"Messages sent": step.end, "Tools offered": ", ".join(request.tools)}
        facts = {name: fact for name, fact in (facts | {"Tokens": request.tokens}).items() if fact}
        lines.append("; ".join(f"{name}: {fact}" for name, fact in facts.items()))
        said = " · ".join(f"{label(name)}: <b>{escape(fact)}</b>" for name, fact in facts.items())
        outline = f"border:2px dashed rgb({COLOURS['blue']});border-radius:8px;padding:4px 8px"
        history = f'<div style="{outline}">{history}<div>{said}</div></div>'
    aside = _live(_diagram(step.stage) + _bars(sent, step.end), "flex:1 0 17em;max-width:21em")
    html = (
        f'<div style="font-size:1.1em;margin:4px 0 10px"><b>{label(step.caption)}</b></div>'
        '<div style="display:flex;flex-wrap:wrap;gap:12px 20px">'
        f'<div style="flex:999 1 20em;min-width:0">{history}</div>'
        f"{aside}</div>"
    )
    return View(html, "\n".join(filter(None, lines)))


def _live(html: str, style: str = "") -> str:
    """Each step repeats this part, so it is hidden where the steps are read one after another."""
    return f'<div class="course-live" hidden style="{style}">{html}</div>'


def _one_line(entry: Entry) -> str:
    style = (
        f"margin:3px 0 3px {2 if entry.is_data else 0}em;padding:1px 12px;font-size:.9em;"
        "overflow:hidden;white-space:nowrap;text-overflow:ellipsis;"
        f"border-left:4px solid rgb({COLOURS[entry.colour]})"
    )
    start = escape(shorten(entry.text, 80))
    return f'<div style="{style}"><b>{escape(entry.title)}</b> {start}</div>'


def _diagram(lit: Stage) -> str:
    """The caption says the same, so a screen reader skips it."""
    parts = [f'<path d="{"".join(_ARROWS)}" fill="none" stroke="currentColor" stroke-width="1.5"/>']
    for stage in (SEND, REPLY, RUN, ANSWER):
        rgb, is_lit = COLOURS[stage.colour], stage is lit
        parts.append(
            f'<rect x="{stage.x}" y="{stage.y}" width="{stage.width}" height="38" rx="8" '
            f'fill="rgba({rgb},{0.35 if is_lit else 0.05})" stroke="rgb({rgb})" '
            f'stroke-width="{3 if is_lit else 1}"/>'
        )
        parts.append(_words(stage.words, stage.x + stage.width // 2, stage.y + 24))
    parts += [_words("calls", 112, 134), _words("no calls", 240, 134)]
    return (
        '<svg viewBox="0 0 282 198" aria-hidden="true" fill="currentColor" font-size="13" '
        f'text-anchor="middle" style="width:100%;height:auto">{"".join(parts)}</svg>'
    )


def _words(text: str, x: int, y: int) -> str:
    return f'<text x="{x}" y="{y}">{label(text, "tspan")}</text>'


def _bars(sent: dict[int, Sent], end: int) -> str:
    """The requests so far, on the scale of the largest that is to come."""
    counts = {length: request.tokens for length, request in sent.items() if request.tokens}
    style = f"margin:2px 0;padding:0 6px;min-width:3em;background:rgba({COLOURS['blue']},0.3)"
    bars = "".join(
        f'<div style="width:{90 * count // max(counts.values())}%;{style}">{count}</div>'
        for length, count in counts.items()
        if length <= end
    )
    title = label("Tokens in each request")
    return f'<div style="font-size:.9em;margin-top:8px">{title}{bars}</div>' if bars else ""
