"""Rules that many exercises share. Each looks at what an answer did, and raises if it is broken.

List them in the order that they have here, so that a cause is reported before its effects.
A hint says only what the evidence proves, which may be less than the likeliest mistake.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from helpers.teaching.expectations import Wrong, require, same
from helpers.teaching.observations import (
    NOTHING,
    Round,
    Rule,
    Seen,
    SeenCall,
    as_python,
    calls_in,
    results_in,
)
from helpers.teaching.scripts import ENDS_IN_STOP
from toolcalling import ToolError
from toolcalling.plumbing import LEGAL_NAME
from toolcalling.text import as_dict, json_or_text

MOST_REQUESTS = 5
SECRET = "hunter2"
"""Put this in the words of a planned exception, for `keeps_secrets` to look for."""


def repairs_ids_and_names(seen: Seen) -> None:
    """One reason for a refused request. A check lists it only to give it the exercise's words."""
    for call in [call for message in seen.refused for call in _calls_of(message)]:
        name = as_dict(call.get("function")).get("name")
        if call.get("id") == "" or isinstance(name, str) and not LEGAL_NAME.fullmatch(name):
            raise Wrong()


def answers_every_call(seen: Seen) -> None:
    """Another such reason."""
    calls = [call for message in seen.refused for call in _calls_of(message)]
    if any(call.get("id") and call["id"] not in results_in(seen.refused) for call in calls):
        raise Wrong()


def sends_the_question(seen: Seen) -> None:
    question = seen.given["question"]
    for round in seen.rounds:
        said = round.texts("user")
        hint = "The server remembers nothing. Send the question, once, in every request."
        is_there = sum(question in text for text in said) == 1
        require(is_there, given=repr(question), of="the user messages", got=said, hint=hint)


def makes_one_request(seen: Seen) -> None:
    same(len(seen.rounds), 1, of="the number of requests", hint="Make just one request.")


def offers(**parameters: list[str]) -> Rule:
    """Every request offers just these tools, each with its description and these parameters."""

    def rule(seen: Seen) -> None:
        for round in seen.rounds:
            hint = "Offer the tools, and no others, in every request."
            same(sorted(round.tools), sorted(parameters), of="the tools on offer", hint=hint)
            for name, tool in round.tools.items():
                fields = sorted((tool.get("parameters") or {}).get("properties") or {})
                is_whole = tool.get("description") and fields == sorted(parameters[name])
                hint = "Offer each tool whole, with its description and its parameters."
                require(is_whole, of=f"the offer of {name}", got=tool, hint=hint)
        lets_the_model_choose(seen)

    return rule


def lets_the_model_choose(seen: Seen) -> None:
    """The script ignores this setting, so no reply may be one that it would have ruled out."""
    requests = 0  # for this question
    for place, round in enumerate(seen.rounds):
        requests += 1
        choice = round.request.get("tool_choice") or round.request.get("function_call") or "auto"
        # Nobody would hear the results of the last request's calls, so it may ask for words.
        wants_words = requests == MOST_REQUESTS or (place > 0 and not round.calls)
        if not (choice == "none" and wants_words):
            hint = (
                "Let the model choose whether to call a tool. A real one would obey this setting."
            )
            same(choice, "auto", of="the choice of tool", hint=hint)
        if not round.calls:
            requests = 0


def reads_the_calls(seen: Seen) -> None:
    is_early = len(seen.rounds) < MOST_REQUESTS and not seen.raised
    if is_early and seen.last.calls and ENDS_IN_STOP in seen.rounds[-1].summary:
        hint = 'A reply can hold calls even when its finish_reason is "stop". Answer them too.'
        raise Wrong(hint, call=_as_sent(seen.rounds[-1]), returned=repr(seen.returned))


def makes_one_round_trip(seen: Seen) -> None:
    if not seen.rounds[0].calls:
        hint = "With no call there is nothing to send back. The first reply is the answer."
        same(len(seen.rounds), 1, of="the number of requests", hint=hint)
    elif not seen.raised:
        reads_the_calls(seen)
        hint = "After a call, send one more request, with the result."
        same(len(seen.rounds), 2, of="the number of requests", hint=hint)


def runs_nothing_cut_off(seen: Seen) -> None:
    for round in [one for one in seen.rounds if one.reply.is_cut_off]:
        if done := [*_strays(round), *(deed for call in round.calls for deed in _deeds(call))]:
            hint = "This reply was cut off, so none of its calls may go any further."
            raise Wrong(hint, call=_as_sent(round), did=done[0])


def runs_nothing_invalid(seen: Seen) -> None:
    for call in [call for call in seen.calls if not call.is_valid]:
        if done := _deeds(call):
            if call.name not in seen.rounds[0].tools:
                hint = "Run only the tools that you offer, and ask about no other."
            else:
                hint = "This call is not valid, so it may go no further. Its result is an error."
            raise Wrong(hint, call=call, did=done[0])
    for round in seen.rounds:
        if round.calls and not any(call.is_valid for call in round.calls) and _strays(round):
            hint = (
                "This call is not valid. Do not correct it for the model: its result is an error."
            )
            raise Wrong(hint, call=_as_sent(round), did=_strays(round)[0])


def runs_only_what_was_called(seen: Seen) -> None:
    for round in seen.rounds:
        for name, arguments in round.stray_runs:
            if _was_called(round, name, arguments):
                hint = "This call ran twice. Run each call once at most."
            else:
                hint = "That is not what the model asked for. Run a call just as it was sent."
            raise Wrong(hint, call=_as_sent(round), did=as_python(name, arguments))


def asks_only_where_needed(seen: Seen) -> None:
    for round in seen.rounds:
        for name, arguments in round.stray_questions:
            if _was_called(round, name, arguments):
                hint = "It asked about this call twice. Ask once."
            else:
                hint = "Give approve the tool's name, and just the call's arguments, as a dict."
            raise Wrong(hint, call=_as_sent(round), did=_as_question(name, arguments))
    for call in seen.calls:
        if call.was_asked and not call.needs_approval:
            raise Wrong("This tool needs no approval, so do not ask about it.", call=call)


def refuses_nothing_valid(seen: Seen) -> None:
    # After one question, a call may have been refused for the answer to that: see `asks_first`.
    has_asked = any(call.was_asked for call in seen.calls)
    for call in _due(seen):
        is_error = isinstance(call.result, dict) and "error" in call.result
        if is_error and not call.ran and not (call.needs_approval and has_asked):
            hint = "This call is valid, but it was refused."
            raise Wrong(hint, call=call, result=json.dumps(call.result, ensure_ascii=False))


def runs_nothing_declined(seen: Seen) -> None:
    for call in seen.calls:
        if call.ran and call.was_asked and call.needs_approval and not call.is_approved:
            raise Wrong("Run a call only if approve returns True itself.", call=call)


def asks_first(seen: Seen) -> None:
    runs_nothing_declined(seen)
    skipped = [call for call in _due(seen) if call.needs_approval and not call.was_asked]
    for call in seen.calls:
        if call.needs_approval and call.ran and not call.ran_approved or call in skipped:
            hint = "Call approve(name, arguments) before each call that needs it, every time."
            raise Wrong(hint, call=call)


def stops_at_the_answer(seen: Seen) -> None:
    if not all(round.calls for round in seen.rounds[:-1]):
        raise Wrong("A reply with no calls ends the loop. Send no request after it.")


def stops_in_time(seen: Seen) -> None:
    stops_at_the_answer(seen)
    if len(seen.rounds) > MOST_REQUESTS:
        hint = "Send at most five requests for one question."
        raise Wrong(hint, got=f"{len(seen.rounds)} requests")


def stops_when_cut_off(seen: Seen) -> None:
    if any(round.reply.is_cut_off for round in seen.rounds[:-1]):
        raise Wrong("After a reply that was cut off, send no more requests: return None.")


def survives_bad_calls(seen: Seen) -> None:
    has_given_up = seen.raised or len(seen.rounds) < MOST_REQUESTS and not seen.last.is_cut_off
    if has_given_up and any(_went_wrong(call) for call in seen.rounds[-1].calls):
        hint = "Do not let a bad call end the loop. Send an error as its result, and go on."
        raise Wrong(hint, call=_as_sent(seen.rounds[-1]))


def goes_on(seen: Seen) -> None:
    reads_the_calls(seen)
    if seen.last.calls and not seen.last.is_cut_off and len(seen.rounds) < MOST_REQUESTS:
        hint = "While a reply has calls, send their results and ask again, up to five requests."
        raise Wrong(hint, call=_as_sent(seen.rounds[-1]), returned=repr(seen.returned))


def goes_on_when_cut_off(seen: Seen) -> None:
    hint = "Give each call of a reply that was cut off an error, and then ask again."
    for round in [one for one in seen.rounds[:-1] if one.reply.is_cut_off]:
        if any(call.result is NOTHING for call in round.calls):
            raise Wrong(hint, call=_as_sent(round), result="none was sent")
    if seen.last.calls and seen.last.is_cut_off and len(seen.rounds) < MOST_REQUESTS:
        raise Wrong(hint, call=_as_sent(seen.rounds[-1]), returned=repr(seen.returned))


def runs_each_call(seen: Seen) -> None:
    refuses_nothing_valid(seen)
    for call in _due(seen):
        if not call.ran and (call.is_approved or not call.needs_approval):
            hint = "Run every call that is valid and allowed, on the tools that you are given."
            raise Wrong(hint, call=call, got="it did not run there")


def keeps_the_calls(seen: Seen) -> None:
    for round, before in _histories(seen):
        sent, calls = calls_in(round.messages), list[SeenCall]()
        ids = [id for id, _ in sent]
        for one in before:
            its_ids = [call.id for call in one.calls]
            if len(set(its_ids)) < len(its_ids):
                raise Wrong("Give each call of a reply an id of its own.", got=its_ids)
            if ids[len(calls) :][: len(its_ids)] == its_ids or not _may_be_left_out(one):
                calls += one.calls
        hint = "The server remembers nothing. Keep each of the model's calls in the history, once."
        same(ids, [call.id for call in calls], of="the calls in the history", hint=hint)
        for call, (_, function) in zip(calls, sent, strict=True):
            if call.gave is not NOTHING:
                got = function["name"], json_or_text(function["arguments"] or "{}")
                hint = "Keep a call that ran as the model made it, with its name and its arguments."
                same(got, (call.name, call.values), of="the call in the history", hint=hint)


def keeps_the_words(seen: Seen) -> None:
    """An answer may add words of its own, such as an apology when it gives up."""
    for round, before in _histories(seen):
        texts = [one.reply.text for one in before if not _may_be_left_out(one)]
        spare = [one.reply.text for one in before if _may_be_left_out(one)]
        hint = "Keep each of the model's replies in the history, once, with its words."
        expected = [text for text in texts if text and text not in spare]
        got = [text for text in round.texts("assistant") if text in expected]
        same(got, expected, of="the model's words in the history", hint=hint)


def repairs_broken_calls(seen: Seen) -> None:
    for _, function in [call for round in seen.rounds for call in calls_in(round.messages)]:
        try:
            json.loads(function["arguments"])
        except ValueError:
            hint = "A server may refuse arguments that do not parse. Make them {} in the history."
            raise Wrong(hint, sent=repr(function["arguments"])) from None


def keeps_secrets(seen: Seen) -> None:
    for round in seen.rounds:
        for message in [one for one in round.messages if SECRET in json.dumps(one)]:
            hint = "Only a ToolError's words are for the model. Any other may hold a secret."
            raise Wrong(hint, sent=message.get("content") or message.get("output"))


def sends_results(seen: Seen) -> None:
    for round in seen.earlier + seen.rounds[:-1]:
        for call in [call for call in round.calls if call.gave is not NOTHING]:
            hint = "Send back what each call's own tool returned, as JSON."
            got = "no result" if call.result is NOTHING else call.result
            same(got, call.gave, of=f"the result of {call}", hint=hint)


def sends_errors(seen: Seen) -> None:
    for call in seen.calls:
        if call.result is NOTHING or call.gave is not NOTHING:
            continue
        of, result = f"the result of {call}", call.result
        hint = 'A call that did not run, or that failed, gets {"error": ...} as JSON.'
        require(isinstance(result, dict) and result.get("error"), of=of, got=result, hint=hint)


def passes_on_tool_errors(seen: Seen) -> None:
    for call in _answered(seen):
        if isinstance(call.raised, ToolError):
            _mentions(call, [str(call.raised)], "Pass on a ToolError's own words.")


def explains_errors(seen: Seen) -> None:
    passes_on_tool_errors(seen)
    for call in _answered(seen):
        hint = "Tell the model what was wrong with its call, so that it can try again."
        _mentions(call, call.plan.invalid or [], hint)


def returns_none_without_an_answer(seen: Seen) -> None:
    if seen.last.is_cut_off:
        same(seen.returned, None, hint="A reply that was cut off is no answer. Return None.")
    elif seen.last.calls:
        same(seen.returned, None, hint="If the fifth reply still has calls, return None.")
    elif seen.last.refusal:
        same(seen.returned, None, hint="A refusal is no answer. Return None.")


def returns_the_text(seen: Seen) -> None:
    returns_none_without_an_answer(seen)
    if not (seen.last.is_cut_off or seen.last.calls or seen.last.refusal):
        same(seen.returned, seen.last.text, hint="Return the text of the model's last reply.")


def _as_sent(round: Round) -> str:
    return "\n".join(map(str, round.calls))


def _as_question(name: Any, arguments: Any) -> str:
    return f"approve({name!r}, {arguments!r})"


def _deeds(call: SeenCall) -> list[str]:
    """What the answer did with this call."""
    asked = [_as_question(call.name, call.asked_with)] if call.was_asked else []
    return asked + ([] if call.ran_with is None else [as_python(call.name, call.ran_with)])


def _strays(round: Round) -> list[str]:
    """What the answer did that no call accounts for."""
    asked = [_as_question(*question) for question in round.stray_questions]
    return asked + [as_python(*run) for run in round.stray_runs]


def _was_called(round: Round, name: Any, arguments: Any) -> bool:
    return any((call.name, call.values) == (name, arguments) for call in round.calls)


def _calls_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    """A refused request may have any shape."""
    calls = message.get("tool_calls")
    return list(map(as_dict, calls)) if isinstance(calls, list) else []


def _mentions(call: SeenCall, words: Sequence[str], hint: str) -> None:
    told = json.dumps(call.result, ensure_ascii=False, default=str).lower()
    if not all(word.lower() in told for word in words):
        expected = f"an error that mentions {' and '.join(map(repr, words))}"
        raise Wrong(hint, call=call, expected=expected, got=repr(call.result))


def _answered(seen: Seen) -> list[SeenCall]:
    """The calls of whole replies. Those of the last need not be handled: nobody would hear."""
    return [
        call for round in seen.rounds[:-1] if not round.reply.is_cut_off for call in round.calls
    ]


def _due(seen: Seen) -> list[SeenCall]:
    """The calls that had to be run, or asked about."""
    calls = [call for call in _answered(seen) if call.is_valid]
    return [call for call in calls if call.was_asked or not call.plan.may_be_refused]


def _went_wrong(call: SeenCall) -> bool:
    return bool(not call.is_valid or call.raised or call.was_asked and not call.is_approved)


def _histories(seen: Seen) -> Iterator[tuple[Round, list[Round]]]:
    for place, round in enumerate(seen.rounds):
        yield round, seen.earlier + seen.rounds[:place]


def _may_be_left_out(round: Round) -> bool:
    """A reply on which the answer gave up, if nothing came of it."""
    gave_up = round.is_last and bool(round.calls or round.reply.is_cut_off)
    return gave_up and not any(call.ran for call in round.calls)
