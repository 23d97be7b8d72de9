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
        (': {"medicine": "its name", "boxes": a whole number}', ".", "Name medicine and boxes"),
        ('reply.finish_reason == "length"', "False", "does not promise to finish"),
        ("set(order) !=", "not set(order) >=", "no others"),
        ('set(order) != {"medicine", "boxes"}', "len(order) != 2"),
        (' and type(order["boxes"]) is int', "", "boxes has to be an int"),
        ('type(order["boxes"]) is int', 'str(order["boxes"]).isdigit()', "has to be an int"),
        ("is int", "in (int, float)", "boxes has to be an int"),
        ('type(order["boxes"]) is int', 'isinstance(order["boxes"], int)', "True as an int"),
        ('type(order["medicine"]) is str and ', "", "medicine has to be a string"),
        ('type(order["medicine"]) is str', 'order["medicine"]', "medicine has to be a string"),
    ],
}
RELEASED_WRONG = {"04.4": "it accepts values of any type"}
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
                    if isinstance(data["medicine"], str) and repr(data["boxes"]).isdigit():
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


def second_verdict(names):
    return names["verdict"](names["second_try"].message.content, names["second_try"].finish_reason)


FACTS = [
    ("the JSON comes in a code fence", '```json\n{"message": "Try throat'),
    ("14 are usable either way", "prompt only | 14 | 1 | 1 | 0"),
    ("only moves to *wrong shape*", "JSON mode | 14 | 1 | 0 | 1"),
    ("It has no `medicines` key", 'They are both available here." }'),
    ("has both keys, and is usable", lambda n: second_verdict(n) == "usable"),
    ("Only a call finds the true numbers", '"location": "Oslo, Norway", "temperature": -3.0'),
    ("The temperatures are invented too", '"celsius": 9.2}, {"name": "Lima", "celsius": 19.5}'),
    ("a gin of 22,990 pesos", '"price": 22990'),
    ("the last reply is both JSON and true", '"Boldo Bravío Gin", "pesos": 22990}'),
    ("Only a call finds the true numbers", "JSON | wrapped JSON | JSON, not true | JSON, not true"),
    ("Only a call finds the true numbers", "JSON mode | JSON | JSON, not true | JSON, not true"),
    ("and then the answer is prose", "Legacy functions | JSON | prose, true | prose, true"),
    ("and then the answer is prose", "Tools | JSON | prose, true | prose, true"),
    ("run one call at a time", "-7.5°C.\n\n\nModel asks for call 2: get_current_weather"),
    ("run every call", '{"location": "Oslo"}\nModel asks for call 2: get_current_weather'),
    (
        "pesos for 1.5",
        'response_format\nModel: {"product": "Boldo Bravío Gin", "pesos": 1.5}',
    ),
]
FACTS_AFTER_EDITS = [
    ("find the mistake by itself?", lambda n: second_verdict(n) == "wrong shape"),
]
