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


def kinds(names):
    return [answer.kind for answer in names["answers"].values()]


def tries(names):
    return [m["content"] for m in names["texter"].messages if m["role"] == "assistant"]


FACTS = [
    ("cites the right passage", "sources=['delivery.md#cost'])"),
    ("its third answer passes", lambda n: ["free" in one for one in tries(n)] == [1, 1, 0]),
    ('no source called "website"', '"sources": ["website"'),
    ("the price is now right", '{\n  "text": "Delivery costs 2,990 pesos.'),
    ("three requests here", lambda n: len(n["assistant"].messages) == 5),
    ("`not_found` to three others", lambda names: kinds(names).count("not_found") == 3),
    ("no quote to support it", "Do you deliver on Sundays? |  | The shop is closed"),
    ("Sundays is withheld", "closed on Sundays. | answer | Withheld"),
    ("the last tab gets through", "It is always free. | answer | It is always free."),
    ('the verdict on the wine question is "no"', "and get 10% off. | no"),
]


def verify_the_lesson_asks_as_the_app_does(names):
    from helpers.desk import assistant

    assert names["HOW"] == f"{assistant.HOW_TO_ANSWER}."
    assert (names["READER"], names["OPTIONS"]) == (assistant.SYSTEM, assistant.OPTIONS)
    assert list(names["Quoted"].model_fields) == list(assistant.Answer.model_fields)
