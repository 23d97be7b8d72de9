from helpers.liquor import get_products

WRONG = {
    "06.1": [
        ("range(max_steps)", "range(max_steps + 1)", "at most max_steps"),
        ("execute(call)", '"{}"', "Call execute"),
        ('in message["tool_calls"]:', 'in message["tool_calls"][:1]:'),
        ('call["id"]', 'message["tool_calls"][0]["id"]', "its own call's id"),
        ("append(message)", 'append({"role": "assistant", "content": message["content"]})'),
        ("send(messages)", "send(messages[-1:])", "whole history"),
        ('not message.get("tool_calls")', 'message["content"]'),
        ("return None", 'return message["content"]', "return None"),
        ('return message["content"]', 'return print(message["content"])', "returned nothing"),
    ],
    "06.2": [
        ("quantity: int", "quantity: float"),
        ("name: str", 'name: str = ""', "no default"),
        ("int = 1", "int"),
        ("int = 1", "int = 0"),
        ("quantity: int", "quantity: int | str"),
        ("        quantity: How many the customer wants.\n", "", "Describe quantity"),
    ],
    "06.3": [
        ("starts[-turns]", "-2 * turns"),
        ("messages[0], ", ""),
        ("starts[-turns]", "starts[-1]"),
        ("[messages[0], *messages[starts[-turns] :]]", "messages[: starts[turns]]"),
        ("    if len(starts) <= turns:\n        return messages\n", ""),
    ],
    "06.4": [
        (
            'messages.append({"role": "user", "content": question})',
            'messages = [{"role": "user", "content": question}]',
            "Keep one history",
        ),
        ("answers.append(message.content)", "answers.append(messages.pop()['content'])"),
        ("in message.tool_calls:", "in message.tool_calls[:1]:", "400"),
        (", tools=offered", "", "Offer the tools"),
        ("range(5)", "range(6)", "after five requests"),
        ("range(5)", "range(4)"),
        ("not message.tool_calls", 'response.choices[0].finish_reason == "stop"'),
        ("tools=offered", 'tools=offered, tool_choice="none" if _ else "auto"', "model choose"),
        ('raise RuntimeError("No answer after 5 steps.")', "pass", "raise RuntimeError"),
        ("= client.", "= lesson.client.", "sent no request"),
    ],
}

RIGHT = {
    "06.1": [
        ('"role": "tool",', '"role": "tool", "name": call["function"]["name"],'),
        """
        def run(messages, send, execute, max_steps):
            if max_steps:
                messages += [send(messages)]
                calls = messages[-1].get("tool_calls")
                if not calls:
                    return messages[-1]["content"]
                for c in calls:
                    messages += [dict(role="tool", tool_call_id=c["id"], content=execute(c))]
                return run(messages, send, execute, max_steps - 1)
        """,
    ],
    "06.2": [
        ("int = 1)", "int = 1) -> int"),
        '''
        def price_of(name: str, *, quantity: int = 1):
            """Price some bottles.

            :param name: Which product.
            :param quantity: How many.
            """
        ''',
    ],
    "06.3": [
        """
        def trim(messages, turns):
            grouped = []
            for message in messages[1:]:
                if message["role"] == "user":
                    grouped.append([])
                grouped[-1].append(message)
            return sum(grouped[-turns:], messages[:1])
        """,
        """
        def trim(messages, turns):
            while sum(m["role"] == "user" for m in messages) > turns:
                del messages[1]
                while messages[1]["role"] != "user":
                    del messages[1]
            return messages
        """,
    ],
    "06.4": [
        ("message.to_dict()", "message"),
        (
            "messages, answers = [], []",
            'messages, answers = [dict(role="system", content=SYSTEM)], []',
        ),
        """
        def converse(client, model, tools, questions):
            class OwnChat(Chat):
                def send(self):
                    offered = [{"type": "function", "function": t.manifest} for t in tools]
                    create = client.chat.completions.create
                    reply = create(model=model, messages=self.messages, tools=offered).choices[0]
                    self.messages.append(reply.message.to_dict())
                    return reply.message

            chat = OwnChat(SYSTEM, tools)
            return [ask(chat, question)[-1]["content"] for question in questions]
        """,
    ],
}
STILL_RIGHT = {
    "06.1": {
        "A function returns None at its end anyway.": ["drop return None"],
    },
    "06.2": {
        "The task is to describe the function, not to write it.": ["drop return"],
    },
    "06.3": {
        "With just that many turns, the cut keeps them all.": [
            "len(starts) <= turns -> len(starts) < turns"
        ],
        "The first message is the system's.": ["enumerate(messages) -> only [1:]"],
    },
    "06.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "The SDK takes its own message back.": ["message.to_dict() -> "],
    },
}


def prices_and_stock_match(names):
    said = names["rows"][0]["reply.text"]
    gins = get_products("gin")["items"]
    return all(f"{gin['price']:,}" in said and f" {gin['stock']} " in said for gin in gins)


FACTS = [
    ('the model says "you sell"', "Model: The categories of drinks you sell"),
    ("with an `offset` of 3", '{"search": "beer", "limit": 3, "offset": 3}'),
    ("the model takes the later page", "Chucao Cantor Trigo, costs 2290 pesos"),
    (
        "2290 pesos is the right price",
        lambda _: get_products("Chucao")["items"][0]["price"] == 2290,
    ),
    (
        "takes 322 tokens. The last takes 1057",
        lambda names: names["chat"].tokens[::6] == [322, 1057],
    ),
    ("the prices and the stock all match", prices_and_stock_match),
    ("the price is right", "Ron Añejo costs 13,990"),
    ("asked for only one match", '{"search": "ron", "limit": 1'),
    ("said that there were two", '"total": 2, "next_offset": 1'),
    (
        "costs 5,000 pesos less",
        lambda _: [rum["price"] for rum in get_products("ron")["items"]] == [13990, 8990],
    ),
    ("a Spanish question in English", "The store has ron."),
]
