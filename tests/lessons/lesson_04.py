WRONG = {
    "04.1": [
        (".lower()", ""),
        ("for message in messages)", "for message in messages[-1:])"),
        ("for message in messages)", "for message in messages[:1])"),
        ('(message.get("content") or "")', "str(message)", "Look only at content"),
        ('(message.get("content") or "")', 'message["content"]'),
        """
        def with_json_word(messages):
            if not any("json" in str(message["content"]).lower() for message in messages):
                messages.insert(0, {"role": "system", "content": "Use JSON."})
            return messages
        """,
    ],
    "04.2": [
        ('"b": "cut off"', '"b": "not JSON"'),
        ('"a": "wrong shape"', '"a": "usable"'),
        ('"cut off"', '"cut-off"', "spelt exactly"),
        ('"c": "usable"', '"c": "wrong shape"'),
        ('"d": "wrong shape"', '"d": "usable"'),
    ],
    "04.3": [
        ('set(data) - set(schema["properties"])', 'set(data) - set(schema["required"])'),
        ('set(schema["required"]) - set(data)', 'set(schema["properties"]) - set(data)'),
        ('set(schema["required"]) - set(data)', 'k for k in schema["required"] if not data.get(k)'),
        ("sorted(", "list(", "Sort both"),
    ],
    "04.4": [
        ("Answer in JSON", "Answer like this", "the word 'json'"),
        ('        response_format={"type": "json_object"},\n', "", "Turn on JSON mode"),
        (': {"medicine": "its name", "boxes": how many}', ".", "Name medicine and boxes"),
        ('reply.finish_reason == "length"', "False", "does not promise to finish"),
        ("set(data) ==", "set(data) >=", "no others"),
        ('set(data) == {"medicine", "boxes"}', "len(data) == 2"),
    ],
}
RIGHT = {
    "04.1": [
        ("return messages", "return list(messages)"),
        """
        def with_json_word(messages):
            said = " ".join(message["content"] for message in messages if message["content"])
            extra = [] if "JSON" in said.upper() else [{"role": "system", "content": "json only"}]
            return extra + messages
        """,
    ],
    "04.2": [
        'predictions = dict(d="wrong shape", c="usable", b="cut off", a="wrong shape")',
        'predictions = dict.fromkeys("ad", "wrong shape") | {"b": "cut off", "c": "usable"}',
    ],
    "04.3": [
        """
        def key_problems(data, schema):
            missing = [key for key in sorted(schema["required"]) if key not in data]
            extra = [key for key in sorted(data) if key not in schema["properties"]]
            return dict(extra=extra, missing=missing)
        """,
        """
        def key_problems(data, schema):
            return {
                "missing": sorted(schema["required"] - data.keys()),
                "extra": sorted(data.keys() - schema["properties"].keys()),
            }
        """,
    ],
    "04.4": [
        ('== "length"', '!= "stop"'),
        """
        from helpers.advice import parse

        def read_order(client, model, text):
            prompt = f"Give the keys medicine and boxes for this order: {text}"
            messages = with_json_word([{"role": "user", "content": prompt}])
            [reply] = client.chat.completions.create(
                model=model, messages=messages, response_format=JSON_MODE
            ).choices
            if reply.finish_reason == "stop":
                if sorted(data := parse(reply.message.content)) == ["boxes", "medicine"]:
                    return data
        """,
    ],
}
STILL_RIGHT = {
    "04.1": {
        "Neither text mentions JSON.": ["'' -> 'x'"],
    },
    "04.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "The task asks for no cap.": ["150 -> ", "drop max_completion_tokens"],
    },
}
FACTS = [
    ("gets plain text when we use only the prompt", "Prompt only: Of course"),
    ("it has no `medicines` key", 'They are both available here." }'),
    ("both methods give 14 usable", "prompt only | 14 | 1 | 1 | 0\nJSON mode | 14 | 1 | 0 | 1"),
    ("the message is in English", '{"message": "You have a fever.'),
    ("the shape and the medicines are right", '"medicines": ["paracetamol", "ibuprofen"]}'),
    ("makes up a key, `suggestion`", '{"suggestion": '),
    ("`medicines` is a string", '"medicines": "antacid"'),
]
