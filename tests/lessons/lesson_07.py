import json
import logging
from copy import deepcopy
from unittest import mock

from support import assert_legal

from helpers.teaching.checks import capstone, shop
from helpers.teaching.scripts import as_planned
from helpers.testing import FakeModel, call
from toolcalling.testing.steps import as_speech

WRONG = {
    "07.1": [
        ("except Exception", "except ZeroDivisionError"),
        ("except Exception", "except (ZeroDivisionError, KeyError, ValueError)"),
        ('logging.exception("A call failed")', "continue"),
        ("except ToolError as", "except Exception as", "may hold a secret"),
        ('{"error": "The call failed."}', '"The call failed."'),
        ("    return results", '    return sorted(results, key=lambda r: r["tool_call_id"])'),
    ],
    "07.2": [
        (
            'json.loads(text.strip() or "{}")',
            'json.JSONDecoder().raw_decode(text.strip() or "{}")[0]',
        ),
        ("text.strip()", "text"),
        ("not isinstance(values, dict)", "isinstance(values, list) or values is None"),
        ("text.strip()", "text.strip().replace(chr(39), chr(34))", "not JSON"),
        ("raise ToolError(f", "raise ValueError(f", "raise ToolError and nothing else"),
    ],
    "07.3": [
        ('if call["id"] not in answered', ""),
        ("return messages + [", "return ["),
        ("for message in messages for call", "for message in messages[-1:] for call"),
        ("for message in messages for call", "for message in messages[:2] for call"),
        ('{"error": "Interrupted. This call may not have run."}', '"Interrupted."'),
    ],
    "07.4": [
        ("if not whole:", "if False:", "none of its calls may go"),
        (" if whole else None", "", "is no answer"),
        (
            '{"error": "The tool failed."}',
            '{"error": __import__("traceback").format_exc()}',
            "secret",
        ),
        ("except Exception:", "except KeyError:", "ConnectionError"),
        ("str(error)", '"It failed."', "what was wrong"),
        (
            'tools[name].run(call["function"]["arguments"])',
            'tools[name].function(**json.loads(call["function"]["arguments"]))',
        ),
        ("range(5)", "range(50)", "at most five"),
        ("        messages.append(message)\n", "", "400"),
        ("            make_legal(call)\n", "", "replace any illegal characters"),
        ("make_legal(call)", "make_legal({**call})", "needs an 'id'"),
        ("make_legal(call)", 'call["id"] = call["id"] or "x"; make_legal(call)', "id of its own"),
        (
            'not message.get("tool_calls")',
            'choice["finish_reason"] == "stop" or "tool_calls" not in message',
            'even when its finish_reason is "stop"',
        ),
        ("tools=offered", 'tools=offered, tool_choice="none" if _ else "auto"', "model choose"),
        (
            'name = call["function"]["name"]',
            'make_legal(call); name = call["function"]["name"]',
            "Do not correct it",
        ),
    ],
}

RIGHT = {
    "07.1": [
        ('"role": "tool",', '"role": "tool", "name": call["function"]["name"],'),
        """
        def answer_all(calls, functions):
            def outcome(name, arguments):
                try:
                    return functions[name](**json.loads(arguments))
                except Exception:
                    return {"error": "That failed."}

            texts = {c["id"]: json.dumps(outcome(**c["function"]), indent=1) for c in calls}
            return [dict(role="tool", tool_call_id=id, content=text) for id, text in texts.items()]
        """,
    ],
    "07.2": [
        ("ValueError", "json.JSONDecodeError"),
        """
        def read_arguments(text):
            if not text or text.isspace():
                return {}
            try:
                return {**json.loads(text)}
            except (TypeError, ValueError):
                raise ToolError("Send one JSON object.")
        """,
    ],
    "07.3": [
        ("for call in calls\n", "for call in reversed(calls)\n"),
        """
        def mend(messages):
            last = [message for message in messages if message["role"] == "assistant"][-1]
            for call in last["tool_calls"]:
                if not any(message.get("tool_call_id") == call["id"] for message in messages):
                    stopped = '{"error": "Stopped."}'
                    messages.append(dict(role="tool", tool_call_id=call["id"], content=stopped))
            return messages
        """,
    ],
    "07.4": [
        ("make_legal(call)", 'make_legal(call); call["id"] = uuid4().hex[:9]'),
        """
        def solve(client, model, question, tools):
            messages = [dict(role="system", content=SYSTEM), dict(role="user", content=question)]
            return finish_turn(client, model, messages, tools)
        """,
    ],
}
STILL_RIGHT = {
    "07.1": {
        "The task says what the model is told, and does not ask for a log.": [
            "drop logging.exception"
        ],
        "A ToolError's words may be sent, and need not be.": ["drop except ToolError"],
    },
    "07.3": {
        "The first message is the user's.": ["messages -> only [1:]"],
    },
    "07.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "A function returns None at its end anyway.": ["drop return None"],
        "The task says what the model is told, and does not ask for a log.": [
            "drop logging.exception"
        ],
        "An unknown tool then fails in another way, and still gets an error.": [
            "drop if name not in tools",
            "name not in tools -> False",
            'drop raise ToolError(f"Unknown',
            'ToolError(f"Unknown',
        ],
    },
}


def errors_among_first_results(names):
    firsts = [names["careful"](deepcopy(choice))[0] for choice in names["replies"].values()]
    return sum("error" in json.loads(result["content"]) for result in firsts)


FACTS = [
    (
        "three with real data, and five with an error",
        lambda names: errors_among_first_results(names) == 5,
    ),
    ("try again with a valid integer value", "Please try again with a valid integer value"),
    ("picks the right one and finds the whisky", "1. Turba Fueguina Whisky"),
    ("The history says `shop_lookup`", "call 1: shop_lookup"),
    ('stops the real model at `{"search": "`', 'get_products: {"search": "\n'),
    ("is a real model's reply", "recorded from SmolLM3"),
    ("passes the refusal on correctly, but in English", "Model: The liquor store only delivers to"),
]


def verify_the_naive_loop_breaks_on_each_fault_and_the_careful_one_on_none(names):
    before = deepcopy(names["replies"])
    colours = {
        loop: {names["outcome"](names[loop], choice)[1] for choice in names["replies"].values()}
        for loop in ("naive", "careful")
    }
    assert colours == {"naive": {"red", "amber"}, "careful": {"green"}}
    assert names["replies"] == before


def verify_every_fault_leaves_one_legal_history_even_when_it_comes_twice(names):
    history = []
    for fault in [*names["replies"], "No call id"]:
        choice = deepcopy(names["replies"][fault])
        history += [choice["message"], *names["careful"](choice)]
    assert_legal(history)


def verify_an_unexpected_exception_is_logged_and_not_sent(names):
    def broken():
        raise OSError("password=hunter2")

    model, tools = (
        FakeModel([call("broken"), "Sorry."]),
        {"broken": names["Tool"].from_function(broken)},
    )
    with mock.patch.object(logging, "exception") as logged:
        names["finish_turn"](model.client, model.model, [{"role": "user", "content": "Hi"}], tools)
    assert logged.call_count == 1 and "hunter2" not in str(model.requests)


def verify_the_checks_gallery_is_this_lessons(names):
    assert list(shop.GALLERY) == [fault.lower() for fault in names["QUESTIONS"]]
    for scenarios in (shop.FAULTS, capstone.SCENARIOS):
        played = {step for one in scenarios for step in map(_shape, one.steps)}
        assert set(map(_shape, shop.GALLERY.values())) <= played


def _shape(step):
    """What is wrong with a reply, whichever tool it calls."""
    reply = as_speech(step)
    calls = tuple(
        (
            bool(one.arguments),
            one.arguments.count("}"),
            "." in one.name,
            one.invalid is None,
            bool(one.raises),
        )
        for one in map(as_planned, reply.calls)
    )
    return getattr(reply, "note", ""), reply.is_cut_off, calls
