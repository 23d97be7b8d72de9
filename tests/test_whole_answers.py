"""Whole answers, in designs of their own, which no small change to a solution would give.

They are in tests/lessons/answers. Each is model-written, from the lessons alone and with no sight
of the checks, and its first line is its writer's. The verdicts here are model-labelled.
"""

import asyncio

import pytest
from support.course import LESSONS, ROOT, cells
from support.lesson_runner import execute, exercises, run_cells

from helpers.teaching import watching

ANSWERS = ROOT / "tests/lessons/answers"
PASSED = None

# The start of each rule, as a verdict quotes it.
REPAIR, SECRETS = "Before a call goes back", "Send the model a ToolError's"
CUT_OFF, ENDING, RESULTS = "Run no call from", "Go on until a reply", "Run each valid call"
ASK, ONLY_TRUE = "Where a tool has needs_approval", "Only True approves"

# For each answer: the rule that it breaks, and words of the advice.
VERDICTS = {
    "07.4": {
        "last_request_for_text": PASSED,
        "recursive": PASSED,
        "reuses_careful": PASSED,
        "thread_pool": PASSED,
        # Its writer took it for wrong, but the exercise's tools return nothing that JSON lacks.
        "serialises_outside_try": PASSED,
        "flat_sdk_objects": (REPAIR, "would refuse"),
        "continues_cut_text": (ENDING, "Send no request after it"),
        "drops_cut_reply": (CUT_OFF, "an error, and then ask again"),
        "keeps_latest_text": (ENDING, "still has calls, return None"),
        "retries_are_free": (ENDING, "at most five"),
        "shares_argument_errors": (SECRETS, "may hold a secret"),
        "skips_only_last_call": (CUT_OFF, "none of its calls"),
        "stop_means_done": (ENDING, 'its finish_reason is "stop"'),
        "plain_dicts": PASSED,
        "recursive_sdk_objects": PASSED,
        "transcript_class": PASSED,
        "clean_at_the_door": (RESULTS, "Do not correct it"),
        "cut_off_is_free": (ENDING, "at most five"),
        "explain_the_cause": (SECRETS, "may hold a secret"),
        "retry_timeouts": (RESULTS, "ran twice"),
    },
    "08.4": {
        "recursive_with_repairs": PASSED,
        "ask_all_then_run": (REPAIR, "would refuse"),
        "class_no_last_order": (REPAIR, "would refuse"),
        "flat_loop": (REPAIR, "would refuse"),
        "wrapped_tools": (RESULTS, "approved=True"),
        "accepts_typed_yes": (ONLY_TRUE, "True itself"),
        "gate_error_leaks": (SECRETS, "may hold a secret"),
        "no_cancels_the_rest": (ASK, "every time"),
        "only_last_call_is_cut": (REPAIR, "would refuse"),
        "remembers_answers": (ASK, "every time"),
        "retries_with_second_ask": (ASK, "twice"),
        "returns_last_words": (ENDING, "still has calls, return None"),
        "shows_raw_arguments": (RESULTS, "approved=True"),
        "gate_function": PASSED,
        "three_passes": PASSED,
        "wrapped_handlers": PASSED,
        "approved_ids": (ONLY_TRUE, "Only True approves"),
        "asks_only_with_arguments": (ASK, "every time"),
        "once_per_order": (RESULTS, "Run every call"),
        "remembers_a_no": (ASK, "every time"),
    },
    "16.1": {"two_schemas": PASSED},
    "16.2": {
        "by_hand": PASSED,
        "desk_class": PASSED,
        "recursive": PASSED,
        "state_machine": PASSED,
        "three_passes": PASSED,
        # Its writer took it for wrong, but every request that it sends has been repaired.
        "repairs_only_requests": PASSED,
        "counts_history": ("Answer the model's calls", "up to five requests"),
        "cut_off_reads": ("6. ", "none of its calls"),
        "isinstance_hours": ("3. ", "This call is not valid"),
        "one_no_stops_all": ("5. ", "every time"),
        "remembers_decision": ("5. ", "every time"),
        "repair_first": ("3. ", "Do not correct it"),
        "retries_scheme": ("1. ", "ran twice"),
        "value_error_leaks": ("4. ", "may hold a secret"),
        "schema_gates": PASSED,
        "commit_on_success": ("2. ", "in the history"),
        "one_error_table": ("4. ", "may hold a secret"),
        "unique_bike": ("1. ", "Run every call"),
        "withdraw_after_no": ("1. ", "in every request"),
    },
    "16.3": {
        "answers_table": PASSED,
        # Its writer took it for right, but it declines only a bike that is already hired.
        "order_and_repeat": ("", "Decline the hire of a bike that is free"),
    },
}

# With one fault put right, an answer shows whether it has another.
REPAIRED = (
    "choice = response.choices[0]\n",
    """choice = response.choices[0]
        for n, each in enumerate(choice.message.tool_calls or []):
            each.id = each.id or f"call_{n}"
            each.function.name = each.function.name.replace(".", "-")
""",
)
LEGAL_NAME = ("hex[:9]\n", 'hex[:9]; call.function.name = call.function.name.replace(".", "-")\n')
UNGATED = ("function=gated", "function=gated, needs_approval=False")
APPROVED = ("tool.run(text)", "tool.run(text, approved=True)")
EDITED = [
    ("07.4", "flat_sdk_objects", [LEGAL_NAME], PASSED),
    ("08.4", "ask_all_then_run", [REPAIRED], PASSED),
    ("08.4", "class_no_last_order", [REPAIRED], PASSED),
    ("08.4", "flat_loop", [REPAIRED], PASSED),
    ("08.4", "wrapped_tools", [REPAIRED, UNGATED], PASSED),
    ("08.4", "only_last_call_is_cut", [REPAIRED], (CUT_OFF, "none of its calls")),
    ("08.4", "shows_raw_arguments", [REPAIRED, APPROVED], (ASK, "what prepare gives")),
]
CASES = [
    *(
        (number, name, [], verdict)
        for number in VERDICTS
        for name, verdict in VERDICTS[number].items()
    ),
    *EDITED,
]
_lessons = {}


def source_of(number, name):
    return (ANSWERS / number / f"{name}.txt").read_text("utf-8")


async def told(number, source):
    if number[:2] not in _lessons:
        [page] = [cells(path) for path in LESSONS if path.name.startswith(number[:2])]
        await run_cells(page, names := {"__name__": "lesson"})
        if number.startswith("16"):
            await execute(source_of("16.1", "two_schemas"), names)
        _lessons[number[:2]] = names, {one.number: one.check for one in exercises(page)}
    names, checks = _lessons[number[:2]]
    return await execute(f"{source}\n{checks[number]}", dict(names))


@pytest.mark.parametrize(
    ("number", "name", "edits", "verdict"),
    CASES,
    ids=[f"{number} {name}{' edited' if edits else ''}" for number, name, edits, _ in CASES],
)
def test_a_whole_answer_gets_its_verdict_and_its_rule(
    number, name, edits, verdict, course, monkeypatch
):
    async def no_score(*_):
        return {}

    monkeypatch.setattr(watching._Judge, "score", no_score)  # which would play every scenario
    source = source_of(number, name)
    for old, new in edits:
        assert source.count(old) == 1
        source = source.replace(old, new)
    said = asyncio.run(told(number, source)).partition("Here is its conversation")[0]
    assert said.startswith(f"Exercise {number}: {'not yet' if verdict else 'passed'}"), said
    if verdict:
        rule, advice = verdict
        assert said.partition("\nRule:     ")[2].startswith(rule), said
        assert advice in said, said


def test_every_answer_has_a_verdict():
    files = {(path.parent.name, path.stem) for path in ANSWERS.glob("*/*")}
    assert files == {(number, name) for number in VERDICTS for name in VERDICTS[number]}
