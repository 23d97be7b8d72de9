def requests(*assistants):
    return sum(message["role"] == "assistant" for one in assistants for message in one.messages)


def all_right(turns):
    return [turn["is right"] for turn in turns] == [True] * 4


FACTS = [
    ("all four answers are right", lambda names: all_right(names["turns_alone"])),
    ("all four are right again", lambda names: all_right(names["turns_main"])),
    ("grows to 2,116 tokens", "alone 2,116"),
    ("only to 610 tokens", "with sub-agents 610"),
    ("from 10,459 tokens to 7,403", "alone 10,459, with sub-agents 7,403"),
    (
        "16 requests in place of 8",
        lambda n: (requests(n["main"], *n["workers"][:4]), requests(n["alone"])) == (16, 8),
    ),
    ("never saw the other beers", lambda names: "Faro" not in str(names["main"].messages)),
    ("sees the real order", "asked: order {'product': 'Boldo Gin', 'quantity': 2}"),
    ("suggests another product", "declined. Please try again with a different quantity or product"),
    ("apologises without inventing a beer", "I'm sorry, but I don't have the ability to check"),
]
