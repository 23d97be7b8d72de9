"""Lesson 05's figure: a reply token by token, beside what the model wanted to write."""

from collections.abc import Sequence
from math import exp

from openai.types.chat import ChatCompletionTokenLogprob as Token

from helpers.teaching.views import COLOURS, View, escape, label
from helpers.teaching.widgets import stepper

__all__ = ["token_steps"]

_MONO = "font-family:monospace;white-space:pre-wrap;overflow-wrap:anywhere"
_STATE_COLOURS = {"forbidden": "red", "written": "green", "": "grey"}


def token_steps(tokens: Sequence[Token]) -> View:
    """Takes the logprobs of a reply at temperature 0, as they were before the schema applied.

    At that temperature the likeliest allowed token is written, so any likelier one was forbidden.
    """
    return stepper([_frame(tokens[: index + 1]) for index in range(len(tokens))])


def _is_overruled(token: Token) -> bool:
    return any(other.logprob > token.logprob for other in token.top_logprobs)


def _frame(so_far: Sequence[Token]) -> View:
    token = so_far[-1]
    caption = "The model gets its first choice."
    if _is_overruled(token):
        caption = "Overruled: the schema forbids the model's first choice."
    reply = "".join(_in_reply(one, is_new=one is token) for one in so_far)
    rows = _candidates(token)
    html = (
        f"<div>{label('The reply so far, with overruled tokens underlined')}</div>"
        f'<div style="{_MONO};font-size:1.15em;line-height:1.8;margin:4px 0 10px">{reply}</div>'
        f"<div><b>{label(caption)}</b></div>"
        '<div style="display:grid;grid-template-columns:minmax(4em,7em) minmax(2em,1fr) 4em 5em;'
        'gap:4px 8px;align-items:center;max-width:38em;margin-top:6px">'
        f"{''.join(_bar(*row) for row in rows)}</div>"
    )
    wanted = ", ".join(f"{text} {_percent(p)} {state}".strip() for text, p, state in rows)
    written = "".join(one.token for one in so_far).replace("\n", "↵")
    return View(html, f"So far: {written}\n{caption} {wanted}")


def _candidates(token: Token) -> list[tuple[str, float, str]]:
    """Each with its probability and its fate. The written one may be far below the top few."""
    rows = [(_visible(token.token), exp(token.logprob), "written")]
    for other in token.top_logprobs:
        if other.token != token.token:
            state = "forbidden" if other.logprob > token.logprob else ""
            rows.append((_visible(other.token), exp(other.logprob), state))
    return sorted(rows, key=lambda row: -row[1])


def _visible(text: str) -> str:
    """The token that ends a reply has no text."""
    return text.replace(" ", "␣").replace("\n", "↵") or "(end)"


def _percent(probability: float) -> str:
    if probability > 0.999:  # rounded to 100%, it would leave nothing for the others
        return ">99.9%"
    return "<0.1%" if probability < 0.001 else f"{probability:.1%}"


def _in_reply(token: Token, is_new: bool) -> str:
    style = "outline:2px solid currentColor;" if is_new else ""
    if _is_overruled(token):
        rgb = COLOURS["red"]
        style += f"background:rgba({rgb},0.2);border-bottom:3px solid rgb({rgb})"
    text = token.token.replace("\n", "↵")
    return f'<span style="margin-right:3px;{style}">{escape(text)}</span>' if text else ""


def _bar(text: str, probability: float, state: str) -> str:
    rgb = COLOURS[_STATE_COLOURS[state]]
    fill = f"width:{probability:.1%};min-width:2px;height:1.2em;background:rgba({rgb},0.75)"
    struck = "text-decoration:line-through" if state == "forbidden" else ""
    return (
        f'<div style="{_MONO};{struck}">{escape(text)}</div>'
        f'<div style="background:#8882"><div style="{fill}"></div></div>'
        f'<div style="text-align:right">{escape(_percent(probability))}</div>'
        f"<div>{label(state, 'b') if state else ''}</div>"
    )
