from dataclasses import replace

from drivers import client_for
from support import chunk, events

from helpers import Assistant

WRONG = {
    "09.1": [
        ('text_in(choice.get("delta") or {})', 'choice["delta"].get("content", "")'),
        ('for choice in chunk["choices"]]', 'for choice in [chunk["choices"][0]]]', "no choices"),
        ("for chunk in chunks", "for chunk in chunks[1:-1]"),
        ("for choice in choices)", 'for choice in choices if not choice["finish_reason"])'),
        (" or {}) for", " or {}).strip() for"),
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
        "Each of OpenAI's choices has a delta.": ["choice.get('delta') or {} -> choice"],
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

FACTS = [
    (
        "(two words, not five) comes in four pieces",
        lambda names: (
            [
                text
                for delta in names["deltas"](names["text_chunks"])
                if (text := names["text_in"](delta))
            ]
            == ["Hello", ",", " welcome", "!"]
        ),
    ),
    ("two calls take 30 fragments", "The first few of 30 fragments"),
    ('even "Oslo" comes in two', "0 |  | Os | \n0 |  | lo | "),
    ("all four temperatures are copied correctly", "-3.0°C and a feel like of -7.5°C"),
    ("with the right figures", "温度为-3.0摄氏度，体感温度为-7.5摄氏度"),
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


def verify_assemble_keeps_a_servers_own_fields(names):
    whole = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    signed = {**whole, "extra_content": {"google": {"thought_signature": "abc"}}}
    assert names["assemble"]([signed, {"id": None}])["tool_calls"] == [signed]
