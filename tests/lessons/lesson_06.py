import json
from itertools import pairwise

BY_HAND = """
def converse(client, model, tools, questions):
    by_name, offered = {t.name: t for t in tools}, [t.as_chat() for t in tools]
    messages, answers = [], []
    for question in questions:
        messages.append({"role": "user", "content": question})
        for _ in range(5):
            response = client.chat.completions.create(model=model, messages=messages, tools=offered)
            reply = response.choices[0]
            messages.append(message := reply.message)
            if not message.tool_calls:
                answers.append(message.content)
                break
            for call in message.tool_calls:
                result = json.dumps(by_name[call.function.name].run(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        else:
            raise RuntimeError
    return answers
"""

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
        ("products_named(name)", 'get_products(name)["items"]', "may be another product"),
        ("if not found:", "if False:", "if it finds nothing"),
        (" * quantity", "", "times the quantity"),
    ],
    "06.3": [
        ("starts[-turns]", "-2 * turns"),
        ("messages[0], ", ""),
        ("starts[-turns]", "starts[-1]"),
        ("[messages[0], *messages[starts[-turns] :]]", "messages[: starts[turns]]"),
        ("    if len(starts) <= turns:\n        return messages\n", ""),
    ],
    "06.4": [
        ("messages.append({", "messages.clear(); messages.append({", "Keep one history"),
        ("answers.append(answer)", "answers.append(messages.pop()['content'])"),
        ("messages, tools, max", "messages, [], max", "Offer the tools"),
        (", max_steps=5", "", "after five requests"),
        ("max_steps=5", "max_steps=4"),
        ('raise RuntimeError("No answer after five requests.")', "return", "raise RuntimeError"),
        ("return answers", "return answer", "Return a list"),
        ("finish_turn(client", "finish_turn(lesson.client", "sent no request"),
        BY_HAND.replace("in message.tool_calls:", "in message.tool_calls[:1]:"),
        BY_HAND.replace("not message.tool_calls", 'reply.finish_reason == "stop"'),
        BY_HAND.replace("tools=offered", 'tools=offered, tool_choice="none" if _ else "auto"'),
    ],
}
RELEASED_WRONG = {"06.2": "It prices a search's first match, and raises if there is none."}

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
            for product in products_named(name):
                return quantity * product["price"]
            return {"error": "Unknown product."}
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
        ("= [], []", '= [dict(role="system", content=SYSTEM)], []'),
        BY_HAND,
        """
        def converse(client, model, tools, questions):
            assistant, answers = Assistant(client, model, tools, max_steps=5), []
            for question in questions:
                reply = assistant.ask(question)
                if reply.stop != "done":
                    raise RuntimeError(reply.stop)
                answers.append(reply.text)
            return answers
        """,
    ],
}
STILL_RIGHT = {
    "06.1": {
        "A function returns None at its end anyway.": ["drop return None"],
    },
    "06.2": {
        "Only one product has the name.": ["0 -> -1"],
    },
    "06.3": {
        "With just that many turns, the cut keeps them all.": [
            "len(starts) <= turns -> len(starts) < turns"
        ],
        "The first message is the system's.": ["enumerate(messages) -> only [1:]"],
    },
}


def tokens_sent(names):
    """Those of the conversation that the figure steps through: requests 9 to 13."""
    return [
        response["usage"]["prompt_tokens"] for request, response in names["lesson"].traffic()[8:13]
    ]


def second_page_is_the_biggest_jump(names):
    jumps = [after - before for before, after in pairwise(tokens_sent(names))]
    return max(jumps) == jumps[2] and len(json.loads(names["messages"][7]["content"])["items"]) > 3


def roles(messages):
    return [message["role"] for message in messages]


FACTS = [
    ("it does not know", "Your name is not provided"),
    ('"remembers" only what we send it again', "Model: Your name is Ana."),
    (
        "the second reply is another call",
        lambda names: len(names["trip"]) == 4 and names["choice"]["message"]["tool_calls"],
    ),
    ("needed the name before", 'get_price: {"name": "Murta Errante Gin"}'),
    (
        "the third request brings the answer: 24,990 pesos",
        lambda names: roles(names["turn"]).count("assistant") == 3 and "24,990" in names["answer"],
    ),
    ("there will be five requests", lambda names: roles(names["messages"]).count("assistant") == 5),
    ("with an `offset` of 3", '{"search": "beer", "offset": 3}'),
    ("The third question needs no tool", lambda names: names["messages"][-2]["role"] == "user"),
    ('ask about "the second one"', "Chucao Cantor Trigo, which costs 2290 pesos"),
    ("The five requests send 3857 tokens", lambda names: sum(tokens_sent(names)) == 3857),
    ("1203 tokens, where the first sent 354", lambda names: tokens_sent(names)[::4] == [354, 1203]),
    ("The biggest jump is the second page", second_page_is_the_biggest_jump),
    ("The model left out `limit`", '{"search": "beer", "offset": 3}'),
]
FACTS_AFTER_EDITS = [
    (
        "What is returned? Did the two calls run?",
        lambda names: names["answer"] is None and roles(names["turn"]).count("tool") == 2,
    ),
]
