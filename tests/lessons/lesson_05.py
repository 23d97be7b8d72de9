WRONG = {
    "05.1": [
        ('["string", "null"]', '"string"'),
        ('    "additionalProperties": False,\n', "", "Close it"),
        ('["product", "gift_note"]', '["product"]'),
        ('{"type": "string"}', '{"allOf": [{"type": "string"}]}', "cannot use allOf"),
        ('["product", "gift_note"]', '["gift_note"]'),
    ],
    "05.2": [
        ("str | None", "str | None = None", "Remove the default"),
        ('Literal["sell", "refer", "chat"]', "str"),
        ('"chat"]', '"chat"] | None'),
        ("str | None", "object"),
    ],
    "05.3": [
        ('.get("refusal")', '["refusal"]'),
        (
            'reason := choice["message"].get("refusal")',
            '(reason := choice["message"].get("refusal")) or choice["message"]["content"] is None',
        ),
        (
            'choice["finish_reason"] == "length"',
            'not (choice["message"]["content"] or "").strip().endswith("}")',
        ),
        ('json.loads(choice["message"]["content"])', 'choice["message"]["content"]'),
    ],
    "05.4": [
        ("[*names, None]", "names", "in the enum too"),
        ("[*names, None]", "[*shelf(), None]", "each of the names"),
        (', "enum": [*names, None]', "", "with an enum"),
        ('"strict": True, ', "", "strict"),
        ('        "additionalProperties": False,\n', "", "Refused"),
        ("reply.message.refusal or ", "", "A refusal has no content"),
        (' or reply.finish_reason == "length"', "", "stop in time"),
    ],
}
RIGHT = {
    "05.1": [
        ('{"type": ["string", "null"]}', '{"anyOf": [{"type": "string"}, {"type": "null"}]}'),
        """
        class Order(BaseModel, extra="forbid"):
            product: str
            gift_note: str | None

        order_schema = Order.model_json_schema()
        """,
    ],
    "05.2": [
        """
        from typing import Optional

        class Triage(BaseModel):
            medicine: Optional[str]
            action: Literal["chat"] | Literal["refer", "sell"]
        """,
        """
        from enum import StrEnum

        class Triage(BaseModel):
            action: StrEnum("Action", "sell refer chat")
            medicine: None | str
        """,
    ],
    "05.3": [
        ('== "length"', '!= "stop"'),
        """
        def read(choice):
            match choice:
                case {"finish_reason": "length"}:
                    return "cut off", None
                case {"message": {"refusal": str(reason)}}:
                    return "refused", reason
            return "ok", parse(choice["message"]["content"])
        """,
    ],
    "05.4": [
        (
            '"type": ["string", "null"], "enum": [*names, None]',
            '"anyOf": [{"type": "string", "enum": names}, {"type": "null"}]',
        ),
        """
        def pick(client, model, customer, names):
            class Pick(BaseModel):
                medicine: Literal[tuple(names)] | None

            try:
                response = client.chat.completions.parse(
                    model=model, messages=messages_for(customer), response_format=Pick
                )
            except openai.LengthFinishReasonError:
                return None
            parsed = response.choices[0].message.parsed
            return parsed and parsed.medicine
        """,
    ],
}
STILL_RIGHT = {
    "05.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "The task leaves the prompt and the schema's name free.": [
            "drop {'role': 'system'",
            "'pick' -> ",
        ],
    },
}


def bad_rows(names, schema):
    replies = {text: names["ask"](text, names[schema]) for text in names["replies"]}
    return [row["form"] for row in names["mistakes"](replies)]


FACTS = [
    ("15 of the 16 replies are usable", "15 | 1 | 0 | 0"),
    ("the poem still runs past the cap", "poem about your pharmacy. | cut off"),
    ("`para` won", "'para'"),
    ("four replies fit the schema", lambda names: bad_rows(names, "ANY_NAME").count("usable") == 4),
    ("a hay fever medicine for heartburn", 'dinner. | usable | ["antacid", "loratadine"]'),
    ("*decongestant nasal spray*", '| ["decongestant nasal spray"]'),
    ("The message is still in English", '微熱があるみたい -> {"message": "You have'),
    (
        "the model got that one right",
        lambda names: not list(names["mistakes"]({(t := "微熱があるみたい"): names["replies"][t]})),
    ),
    ("hydrocortisone cream, for itchy skin", '"throat lozenges", "hydrocortisone cream"] | []'),
    (
        "five bad rows, as before",
        lambda names: len(bad_rows(names, "SHELF_ONLY")) == len(bad_rows(names, "ANY_NAME")) == 5,
    ),
    ("diarrhoea is now cut off", "diarrhoea. | cut off"),
    ("the model picks Celsius", '{"location": "Lima", "unit": "celsius"}'),
]
