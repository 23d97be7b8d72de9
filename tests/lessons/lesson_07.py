import json
from copy import deepcopy

import openai
import pytest
from support.chat_wire import assert_legal
from support.course import ROOT, cells
from support.lesson_runner import saved_texts

from helpers.teaching.checks import capstone, shop
from helpers.teaching.scripts import as_planned
from toolcalling.testing.script import as_reply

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
            return finish_turn(client, model, messages, list(tools.values()), max_steps=5)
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
    replies = deepcopy(names["replies"]).values()
    firsts = [names["answer_calls"](choice, names["TOOLS"])[0] for choice in replies]
    return sum("error" in json.loads(result["content"]) for result in firsts)


def galleries():
    """The text of the tabs, before the repairs and after them."""
    page = cells(ROOT / "notebooks/07_when_calls_go_wrong.ipynb")
    return [text for text in saved_texts(page) if text.startswith("[Empty arguments]")]


def went_on_from_a_legal_history(names):
    assert_legal(names["order"])
    return [row["messages"] for row in names["server"].log] == [1, 1, 3, 3, 3, 3]


FACTS = [
    (
        '"Cut short" is recorded',
        "[Cut short]\nUser: Search your products for sparkling wine.\nModel asks",
    ),
    ("the only fault that our loop survives", lambda _: galleries()[0].count("can go on") == 1),
    ('some servers say `"stop"`', "can go on\n[No call id]"),
    ("repair the other seven", lambda _: galleries()[0].count("The loop crashed") == 6),
    ("repair the other seven", "The result has no id"),
    ('stop at `{"search": "`', 'get_products: {"search": "\nfinish_reason: length'),
    ("would search for everything", lambda names: names["get_products"]("")["total"] > 15),
    ("Both get a 400", "needs an 'id'.\n400 A 'name' is 1 to 64"),
    ("Both are accepted", "'get_products'}\nAccepted: {"),
    ("the second still finds its rum", 'not -1."}\n    {"items": [{"name": "Corsario Mareado'),
    ("All eight tabs now end in green", lambda _: galleries()[1].count("can go on") == 8),
    ("five get an error", lambda names: errors_among_first_results(names) == 5),
    ("renamed it `shop_lookup`", "Scripted model asks for call 1: shop_lookup"),
    ("picks the right tool and finds the whisky", "1. Turba Fueguina Whisky"),
    ("By default it retries twice", lambda _: openai.DEFAULT_MAX_RETRIES == 2),
    ("may wait ten minutes", lambda _: openai.DEFAULT_TIMEOUT.read == 600),
    ("got past the first 429", "our loop | 1 | 429\nthe SDK, retry 1 | 1 | a call"),
    ("failed three times", "3 | 429\nthe SDK, retry 1 | 3 | 429\nthe SDK, retry 2 | 3 | timeout"),
    ("raised the last failure", "The SDK gave up with APITimeoutError"),
    (
        "a **timeout** means",
        lambda _: issubclass(openai.APITimeoutError, openai.APIConnectionError),
    ),
    ("There is still one bottle", lambda names: names["reserved"] == ["gin"]),
    ("already held the call and its result", went_on_from_a_legal_history),
]
FACTS_AFTER_EDITS = [
    (
        "does the model use its second chance?",
        lambda names: "Please try again with a valid integer" in names["messages"][-1]["content"],
    ),
]


def verify_every_fault_leaves_one_legal_history_even_when_it_comes_twice(names):
    history = []
    for fault in [*names["replies"], "No call id"]:
        choice = deepcopy(names["replies"][fault])
        history += [choice["message"], *names["answer_calls"](choice, names["TOOLS"])]
    assert_legal(history)


def verify_the_busy_server_refuses_a_call_with_no_result(names):
    server = names["BusyServer"](["Hello."])
    client = openai.OpenAI(api_key="none", base_url=server.url, http_client=server.http)
    with pytest.raises(openai.BadRequestError, match="tool_call"):
        client.chat.completions.create(model="scripted", messages=names["order"][:2])


def verify_the_tabs_notice_a_call_that_is_left_out(names):
    assert "A call has no result" in str(
        names["gallery"](names["QUESTIONS"], names["replies"], lambda choice: [])
    )


def verify_the_checks_gallery_is_this_lessons(names):
    assert list(shop.GALLERY) == [fault.lower() for fault in names["QUESTIONS"]]
    for scenarios in (shop.FAULTS, capstone.SCENARIOS):
        played = {step for one in scenarios for step in map(_shape, one.steps)}
        assert set(map(_shape, shop.GALLERY.values())) <= played


def _shape(step):
    """What is wrong with a reply, whichever tool it calls."""
    reply = as_reply(step)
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
