WRONG = {
    "18.1": [
        ("for id in sources:", "for id in sources[:1]:", "every id"),
        ('f"No search returned {id}."', '"Bad source."', "Name the bad id"),
        ("    class Checked", "    returned = set(returned)\n    class Checked", "do not copy"),
        ("            return sources\n", "", "must return the value"),
    ],
    "18.2": [
        ("[tool], SYSTEM", '[tool], options={"response_format": FORMAT}', "no response_format"),
        (", response_format=FORMAT", "", "Answer's schema"),
        ("*assistant.messages, ", "", "Send the question"),
        ('choice.finish_reason != "stop"', "False", "cut off"),
        ("except ValidationError", "except KeyError", "not a valid Answer"),
    ],
    "18.3": [
        ('api="responses", options=options', "", "Responses API"),
        ('reply.stop != "length"', "reply.text", "try the next cap"),
        ('reply.stop != "length"', 'reply.stop == "done"', "only after a reply that was cut off"),
        ("in caps:", "in caps[::-1]:", "each cap in turn"),
    ],
}
RIGHT = {
    "18.1": [
        ('@field_validator("sources")', '@field_validator("sources")\n        @classmethod'),
        """
        def answer_type(returned):
            from pydantic import model_validator

            class Cited(Answer):
                @model_validator(mode="after")
                def known(self):
                    assert not (unknown := set(self.sources) - returned), unknown
                    return self

            return Cited
        """,
    ],
    "18.2": [("tools=[tool.as_chat()], ", ""), ("AS_JSON", '"JSON, please."')],
    "18.3": [
        ("client, model, api", 'client, model, system="Think hard.", api'),
        """
        def with_room_to_think(client, model, question, caps):
            for cap in caps:
                got = client.responses.create(model=model, input=question, max_output_tokens=cap)
                if got.status == "completed":
                    return got.output_text or None
        """,
    ],
}
STILL_RIGHT = {
    "18.2": {
        "There is one choice.": ["0 -> -1"],
        "A function that ends returns None.": ["drop return None"],
        "The last request needs no tools.": ["drop tools="],
    },
    "18.3": {"A function that ends returns None.": ["drop return None"]},
}


def replies_of(assistant):
    return [message["content"] for message in assistant.messages if message["role"] == "assistant"]


FACTS = [
    ("not $5.00", 'Model: {"text": "Delivery costs $5.00'),
    ("no source called `store_policy`", '"sources": ["store_policy"]'),
    ("lists all three passages", lambda names: len(names["by_hand"].sources) == 3),
    ("cites only `delivery.md#1`", lambda n: n["reply"].output.sources == ["delivery.md#1"]),
    ("thinks twice", lambda n: [t.count("</think>") for t in replies_of(n["thinker"])] == [1, 1]),
    ("two stray lines", '"delivery cost"}}\nuser\nThe delivery cost is 2,990 pesos.'),
    ("472 output tokens", lambda names: names["thinker"].usage.output == 472),
    ("in place of 44", lambda names: names["direct"].usage.output == 44),
    ("arrives at the same price", lambda names: "2,990" in replies_of(names["direct"])[-1]),
    ("The input grows too", lambda n: n["thinker"].usage.input > n["direct"].usage.input),
    ("sent none", lambda names: "'reasoning'" not in str(names["thinker"].messages)),
]
