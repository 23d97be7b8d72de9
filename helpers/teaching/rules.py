"""Rules that many exercises share. Each looks at what an answer did, and raises if it is broken.

List them in the order that they have here, so that a cause is reported before its effects.
"""

import json
from collections.abc import Iterator

from helpers.teaching.expectations import Wrong, require, same
from helpers.teaching.observations import NOTHING, Round, Seen, SeenCall, calls_in
from helpers.teaching.watching import Rule
from toolcalling import ToolError
from toolcalling.text import json_or_text

MOST_REQUESTS = 5
SECRET = "hunter2"
"""Put this in the words of a planned exception, for `keeps_secrets` to look for."""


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
    request = seen.rounds[0].request
    choice = request.get("tool_choice") or request.get("function_call") or "auto"
    hint = "Let the model choose whether to call a tool. A real one would obey this setting."
    same(choice, "auto", of="the choice of tool", hint=hint)


def makes_one_round_trip(seen: Seen) -> None:
    if not seen.rounds[0].calls:
        hint = "With no call there is nothing to send back. The first reply is the answer."
        same(len(seen.rounds), 1, of="the number of requests", hint=hint)
    elif not seen.raised:
        hint = "After a call, send one more request, with the result."
        same(len(seen.rounds), 2, of="the number of requests", hint=hint)


def runs_nothing_cut_off(seen: Seen) -> None:
    for call in [call for one in seen.rounds if one.reply.is_cut_off for call in one.calls]:
        if call.ran or call.was_asked:
            hint = "If a reply was cut off, run none of its calls and ask about none of them."
            raise Wrong(hint, call=call)


def runs_nothing_invalid(seen: Seen) -> None:
    for call in seen.calls:
        if not call.is_valid and (call.ran or call.was_asked):
            if call.name not in seen.rounds[0].tools:
                raise Wrong("Run only the tools that you offer, and ask about no other.", call=call)
            hint = "Check a call's arguments against the schema before you run it or ask about it."
            raise Wrong(hint, call=call)


def runs_only_what_was_called(seen: Seen) -> None:
    for round in seen.rounds:
        if round.stray_runs:
            hint = "Run a call once at most, and with just the arguments that the model sent."
            raise Wrong(hint, called="\n".join(map(str, round.calls)), ran=round.stray_runs[0])


def asks_only_where_needed(seen: Seen) -> None:
    for round in seen.rounds:
        if round.stray_questions:
            hint = "Ask once about a call, with the tool's name and the call's arguments as a dict."
            raise Wrong(hint, asked=round.stray_questions[0])
    for call in seen.calls:
        if call.was_asked and not call.needs_approval:
            raise Wrong("This tool needs no approval, so do not ask about it.", call=call)


def asks_first(seen: Seen) -> None:
    skipped = [call for call in _due(seen) if call.needs_approval and not call.was_asked]
    for call in seen.calls:
        if call.needs_approval and call.ran and not call.ran_approved or call in skipped:
            if call.was_asked and call.plan.approval is not True:
                raise Wrong("Run a call only if approve returns True itself.", call=call)
            hint = "Call approve(name, arguments) before each call that needs it, every time."
            raise Wrong(hint, call=call)


def stops_in_time(seen: Seen) -> None:
    if not all(round.calls for round in seen.rounds[:-1]):
        raise Wrong("A reply with no calls ends the loop. Send no request after it.")
    if len(seen.rounds) > MOST_REQUESTS:
        hint = "Send at most five requests for one question."
        raise Wrong(hint, got=f"{len(seen.rounds)} requests")


def stops_when_cut_off(seen: Seen) -> None:
    if any(round.reply.is_cut_off for round in seen.rounds[:-1]):
        raise Wrong("After a reply that was cut off, send no more requests: return None.")


def survives_bad_calls(seen: Seen) -> None:
    if seen.raised and any(_went_wrong(call) for call in seen.rounds[-1].calls):
        raise Wrong("Do not let a bad call end the loop. Send an error as its result, and go on.")


def goes_on(seen: Seen) -> None:
    if seen.last.calls and not seen.last.is_cut_off and len(seen.rounds) < MOST_REQUESTS:
        hint = "While a reply has calls, send their results and ask again, up to five requests."
        raise Wrong(hint, returned=repr(seen.returned))


def goes_on_when_cut_off(seen: Seen) -> None:
    if seen.last.calls and seen.last.is_cut_off and len(seen.rounds) < MOST_REQUESTS:
        hint = "Give each call of a reply that was cut off an error, and then ask again."
        raise Wrong(hint, returned=repr(seen.returned))


def runs_each_call(seen: Seen) -> None:
    for call in _due(seen):
        if not call.ran and (call.is_approved or not call.needs_approval):
            hint = "Run every call that is valid and allowed, on the tools that you are given."
            raise Wrong(hint, call=call, got="it did not run there")


def keeps_the_calls(seen: Seen) -> None:
    for round, before in _histories(seen):
        ids = [id for id, _ in calls_in(round.messages)]
        dropped = [one for one in before if not any(call.id in ids for call in one.calls)]
        kept = [one for one in before if not (one in dropped and _may_be_left_out(one))]
        hint = "The server remembers nothing. Keep each of the model's calls in the history, once."
        calls = [call for one in kept for call in one.calls]
        same(ids, [call.id for call in calls], of="the calls in the history", hint=hint)
        sent = dict(calls_in(round.messages))
        for call in [call for call in calls if call.gave is not NOTHING]:
            got = sent[call.id]["name"], json_or_text(sent[call.id]["arguments"] or "{}")
            hint = "Keep a call that ran as the model made it, with its name and its arguments."
            same(got, (call.name, call.values), of="the call in the history", hint=hint)


def keeps_the_words(seen: Seen) -> None:
    for round, before in _histories(seen):
        texts = [one.reply.text for one in before if not _may_be_left_out(one)]
        spare = [one.reply.text for one in before if _may_be_left_out(one)]
        hint = "Keep each of the model's replies in the history, once, with its words."
        got = [text for text in round.texts("assistant") if text not in spare]
        expected = [text for text in texts if text and text not in spare]
        same(got, expected, of="the model's words in the history", hint=hint)


def mends_broken_calls(seen: Seen) -> None:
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


def explains_errors(seen: Seen) -> None:
    for round in [one for one in seen.rounds[:-1] if not one.reply.is_cut_off]:
        for call in round.calls:
            if isinstance(call.raised, ToolError):
                words, hint = [str(call.raised)], "Pass on a ToolError's own words."
            else:
                words = list(call.plan.invalid or [])
                hint = "Tell the model what was wrong with its call, so that it can try again."
            told = json.dumps(call.result, ensure_ascii=False, default=str).lower()
            if not all(word.lower() in told for word in words):
                expected = f"an error that mentions {' and '.join(map(repr, words))}"
                raise Wrong(hint, call=call, expected=expected, got=repr(call.result))


def returns_the_text(seen: Seen) -> None:
    if seen.last.is_cut_off:
        same(seen.returned, None, hint="A reply that was cut off is no answer. Return None.")
    elif seen.last.calls:
        same(seen.returned, None, hint="If the fifth reply still has calls, return None.")
    elif seen.last.refusal:
        same(seen.returned, None, hint="A refusal is no answer. Return None.")
    else:
        same(seen.returned, seen.last.text, hint="Return the text of the model's last reply.")


def _due(seen: Seen) -> list[SeenCall]:
    """The calls that had to be handled. Those of the last reply need not be: nobody would hear."""
    rounds = [round for round in seen.rounds[:-1] if not round.reply.is_cut_off]
    calls = [call for round in rounds for call in round.calls if call.is_valid]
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
