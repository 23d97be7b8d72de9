from dataclasses import replace
from unittest.mock import patch

from support.chat_wire import chunk, events
from support.drivers import client_for

from helpers import Assistant

WRONG = {
    "09.1": [
        ('.get("content") or ""', '.get("content", "")', "may be None"),
        ('.get("content")', '["content"]', "may be missing"),
        ('in chunk["choices"]:', 'in [chunk["choices"][0]]:', "no choices"),
        ("for chunk in chunks", "for chunk in chunks[1:-1]"),
        ('in chunk["choices"]:', 'in [c for c in chunk["choices"] if not c["finish_reason"]]:'),
        ("    return text", '    return text.replace(" ", "")', "just as it came"),
    ],
    "09.2": [
        ('latest[fragment["index"]]', "latest[0]"),
        ('.get("arguments") or ""', '["arguments"]'),
        ('arguments.get(call_id, "") + more', "more"),
        ('if fragment.get("id"):', 'if fragment["index"] not in latest:'),
        (
            'if fragment.get("id"):',
            'if fragment.get("id"):\n            arguments[fragment["id"]] = ""',
        ),
    ],
    "09.3": [
        ('"tool_calls" in reasons or "stop" in reasons', '"length" not in reasons'),
        (
            '"tool_calls" in reasons or "stop" in reasons',
            'any(reasons) and "length" not in reasons',
        ),
        (' or "stop" in reasons', ""),
        ("for chunk in chunks", "for chunk in chunks[-1:]"),
    ],
    "09.4": [
        ("in stream:", "in list(stream):", "not once it is over"),
        ("on_text(piece)", "on_text(text + piece)", "each new piece"),
        ('not in ("tool_calls", "stop")', '== "length"', "never finished"),
        ('not in ("tool_calls", "stop")', "is None", "ends in length"),
        (
            '{**assemble(fragments), "content": text or None}',
            "assemble(fragments)",
            "Keep the text",
        ),
        ('"content": text}', '"content": text, "tool_calls": []}', "leave out tool_calls"),
        ('chunk.to_dict(warnings=False)["choices"]', "[chunk.choices[0].to_dict()]", "IndexError"),
        ("tools=tools, ", ""),
    ],
}

RIGHT = {
    "09.1": [
        'def text_of(chunks):\n    return "".join(map(text_in, deltas(chunks)))',
        """
        def text_of(chunks):
            text = ""
            for chunk in chunks:
                if chunk["choices"] and chunk["choices"][0]["delta"].get("content"):
                    text += chunk["choices"][0]["delta"]["content"]
            return text
        """,
    ],
    "09.2": [
        ('fragment.get("id")', '"id" in fragment'),
        """
        def arguments_by_id(fragments):
            pieces = {}
            for n, fragment in enumerate(fragments):
                alike = [f for f in fragments[: n + 1] if f["index"] == fragment["index"]]
                ids = [f["id"] for f in alike if "id" in f]
                pieces.setdefault(ids[-1], []).append(fragment["function"].get("arguments", ""))
            return {id: "".join(parts) for id, parts in pieces.items()}
        """,
    ],
    "09.3": [
        (
            '"tool_calls" in reasons or "stop" in reasons',
            'bool({"tool_calls", "stop"} & set(reasons))',
        ),
        """
        def finished(chunks):
            for chunk in reversed(chunks):
                if any(c["finish_reason"] in ("stop", "tool_calls") for c in chunk["choices"]):
                    return True
            return False
        """,
    ],
    "09.4": [
        ("stream=True", 'stream=True, stream_options={"include_usage": True}'),
        """
        def stream_reply(client, model, messages, tools, on_text):
            request = dict(model=model, messages=messages, tools=tools)
            with client.chat.completions.stream(**request) as stream:
                for event in stream:
                    if event.type == "content.delta":
                        on_text(event.delta)
                choice = stream.current_completion_snapshot.choices[0]
            if choice.finish_reason in ("stop", "tool_calls"):
                return choice.message.to_dict(exclude_none=True)
        """,
    ],
}
STILL_RIGHT = {
    "09.1": {
        "A chunk has one choice at most.": ["chunk['choices'] -> only [:1]"],
    },
    "09.3": {
        "A chunk has one choice at most.": ["chunk['choices'] -> only [:1]"],
    },
    "09.4": {
        "A chunk has one choice at most.": [
            "chunk.to_dict(warnings=False)['choices'] -> only [:1]"
        ],
        "Each of OpenAI's choices has a delta.": ["choice.get('delta') or {} -> choice"],
        "It only silences a warning.": ["drop warnings", "False -> True"],
        "Beside calls, content may be empty or None.": ["text or None -> text"],
    },
}


def arguments_in(names, chunks, count=None):
    message = names["assemble"](names["fragments_in"](names[chunks])[:count])
    return [call["function"]["arguments"] for call in message["tool_calls"]]


def texts(names):
    return [names["text_in"](delta) for delta in names["deltas"](names["text_chunks"])]


OSLO = '{"location": "Oslo", "unit": "celsius"}'
FACTS = [
    (
        "it prints `None` twice, and then crashes",
        "NoneHello, welcome!None\nCrashed with IndexError",
    ),
    (
        "Only four of the seven chunks hold text",
        lambda n: (sum(map(bool, texts(n))), len(n["text_chunks"])) == (4, 7),
    ),
    (
        "The two calls have become one",
        lambda n: (
            [len(n["join_by_index"](n[name])) for name in ("fragments", "all_zero")] == [2, 1]
        ),
    ),
    (
        "It finds both calls, even with every index at 0",
        lambda n: n["assemble"](n["all_zero"]) == n["assemble"](n["fragments"]),
    ),
    ("the first call parses at step 3", lambda n: arguments_in(n, "call_chunks", 15) == [OSLO]),
    (
        "a copy of the first that breaks off early",
        "whole | 2 | tool_calls | yes\ncapped | 1 | length | no\nbroken off | 1 | null | no",
    ),
    (
        "one whole and valid call, for Oslo",
        lambda n: arguments_in(n, "cut_chunks") == ['{"location": "Oslo", "unit": null}'],
    ),
    ('the `finish_reason`, `"length"`', "| length |"),
]
FACTS_AFTER_EDITS = [
    (
        "Where does the call stop now?",
        lambda n: arguments_in(n, "cut_chunks") == ['{"location": "Oslo'],
    ),
]


def verify_the_cells_read_other_servers_chunks(names):
    no_delta = {"choices": [{"index": 0, "content_filter_results": {}}]}
    parts = chunk(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": "Ho"}])
    client, _ = client_for(Assistant, [events(no_delta, parts, chunk("stop", content="la"))])
    lesson, names["lesson"] = names["lesson"], replace(names["lesson"], client=client)
    chunks = names["chunks_for"]("Hi")
    names["lesson"] = lesson
    assert "".join(map(names["text_in"], names["deltas"](chunks))) == "Hola"
    assert names["summary"](chunks[0])["delta"] is None


def verify_assemble_tells_calls_apart_by_id_and_then_by_index(names):
    def piece(index, arguments, id=None):
        function = {"name": "f" if id else None, "arguments": arguments}
        return {"index": index, "id": id, "function": function}

    def assembled(*fragments):
        calls = names["assemble"](fragments)["tool_calls"]
        return [(one["id"], *one["function"].values()) for one in calls]

    a, both = piece(0, "[1", "a"), [("a", "f", "[1]"), ("b", "f", "[2]")]
    assert assembled(a, piece(0, "]"), piece(0, "[2", "b"), piece(0, "]")) == both
    assert assembled(a, piece(1, "[2", "b"), piece(0, "]"), piece(1, "]")) == both
    assert assembled(a, piece(0, "]", "a")) == both[:1]
    assert [one[0] for one in assembled(piece(0, "{}"), piece(1, "{}"))] == ["call_0", "call_1"]


def verify_assemble_keeps_a_servers_own_fields(names):
    whole = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    signed = {**whole, "extra_content": {"google": {"thought_signature": "abc"}}}
    assert names["assemble"]([signed, {"id": None}])["tool_calls"] == [signed]


def verify_the_opening_example_waits_for_less_than_a_second(names):
    waits = []
    with patch("time.sleep", waits.append):
        assistant = Assistant(
            names["lesson"].client,
            names["lesson"].model,
            [names["weather"]],
            on_event=names["on_event"],
        )
        assistant.ask(names["QUESTION"], stream=True)
    assert 0 < sum(waits) < 0.8  # the time of a replay is benchmarked
