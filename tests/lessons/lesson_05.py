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
            return "ok", json.loads(choice["message"]["content"])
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


def steps(names, reply):
    """For each step: the model's first choice, and what was written."""
    return [(step.top_logprobs[0].token, step.token) for step in names[reply].logprobs.content]


def never_overruled(some):
    return all(wanted == written for wanted, written in some)


def ends_in_white_space(names):
    """The token that ends a reply has no text."""
    return [written for _, written in steps(names, "forced")[11:]] == [" "] * 19 + [""]


def only_the_schemas_differ(names):
    first, second = (
        r["tools"][0]["function"] for r, _ in names["lesson"].traffic() if "tools" in r
    )
    return first["strict"] and {**first, "parameters": second["parameters"]} == second


FACTS = [
    ("a reply with no `medicines` key", 'They are both available here." }'),
    ("Both keys are there", 'with headaches.","medicines": ["paracetamol"]}'),
    ("15 of the 16 replies are usable", "15 | 1 | 0 | 0"),
    ("**Steps 1 to 4:** the model wants", lambda n: never_overruled(steps(n, "forced")[:4])),
    ("**Step 5:** `Sal` is forbidden", lambda n: steps(n, "forced")[4] == ("Sal", "sal")),
    ("**Step 6:** it is almost certain", lambda n: steps(n, "forced")[5] == ("icy", "ine")),
    ("almost certain of `icy`", "icy >99.9% forbidden"),
    ("gets saline nasal spray", 'So far: {"medicine": "saline nasal spray"}'),
    ("**Step 11:** it wants to add `Wait`", lambda n: steps(n, "forced")[10][0] == "Wait"),
    ("19 more tokens of white space before it stops", ends_in_white_space),
    ("step 4. In the recording, `null`", lambda n: steps(n, "free")[3] == (" null", " null")),
    ("no step is overruled", lambda n: never_overruled(steps(n, "free"))),
    (
        "the first call asks for *acetaminophen*",
        '1: search_medicine: {"medicine": "acetaminophen"}',
    ),
    ("the second asks for *paracetamol*", '1: search_medicine: {"medicine": "paracetamol"}'),
    ("only their schemas differ", only_the_schemas_differ),
    ("not for heartburn", 'heartburn after dinner. | ["antacid", "loratadine"]'),
    ("four of the 15 valid replies", lambda n: (len(n["wrong"]), len(n["sold"])) == (4, 15)),
    ("*decongestant nasal spray*", '["saline nasal spray", "decongestant nasal spray", "thr'),
    ("a skin cream, hydrocortisone", '"throat lozenges", "hydrocortisone cream"]}'),
]
FACTS_AFTER_EDITS = [
    ("Does the model use it?", lambda n: "saline nasal spray" in n["free"].message.content),
]
