from helpers.cases import customer_messages

WRONG = {
    "02.1": [
        ('"integer"', '"number"'),
        ('["product"]', '["product", "quantity"]', "quantity is optional"),
        ('    "required": ["product"],\n', ""),
        "stock_parameters = SEARCH_MEDICINE",
    ],
    "02.2": [
        ('message.get("function_call")', 'message["function_call"]'),
        ("json.loads", "eval", "never eval"),
        ('functions[call["name"]]', 'functions["double"]'),
        ('**json.loads(call["arguments"])', '*json.loads(call["arguments"]).values()'),
        ("if not call:", 'if not call or message.get("content"):'),
    ],
    "02.3": [
        ("json.dumps(result, ensure_ascii=False)", "str(result)"),
        ("json.dumps(result, ensure_ascii=False)", "result"),
        ('"role": "function"', '"role": "tool"'),
        ('"name": name, ', ""),
    ],
    "02.4": [
        ("[message, {", "[{", "then the call"),
        ("messages += ", "messages = ", "remembers nothing"),
        ('"name": call.name, ', "", "needs 'name'"),
        ("json.dumps(result, ensure_ascii=False)", "str(result)", "as JSON"),
        ("FUNCTIONS[call.name]", "get_products"),
        (
            ".message\n    if call := message.function_call:",
            "\n    message, reason = message.message, message.finish_reason\n"
            '    if reason != "stop" and (call := message.function_call):',
            'finish_reason is "stop"',
        ),
        ("    return message.content", "        return message.content", "an answer with no call"),
        ("STORE_FUNCTIONS}", "STORE_FUNCTIONS[1:]}", "Offer STORE_FUNCTIONS"),
    ],
}
RIGHT = {
    "02.1": [
        ('"required"', '"additionalProperties": False, "required"'),
        """
        from pydantic import BaseModel

        class Stock(BaseModel):
            product: str
            quantity: int = 1

        stock_parameters = Stock.model_json_schema()
        """,
    ],
    "02.2": [
        """
        def run_call(message, functions):
            if call := message.get("function_call"):
                arguments = json.loads(call["arguments"])
                return functions[call["name"]](**arguments)
        """,
        """
        def run_call(message, functions):
            match message:
                case {"function_call": {"name": name, "arguments": text}}:
                    return functions[name](**json.loads(text))
        """,
    ],
    "02.3": [
        ("ensure_ascii=False", "indent=2"),
        """
        def result_message(name, result):
            return dict(content=json.dumps(result), name=name, role="function")
        """,
    ],
    "02.4": [
        ("messages = [{", 'messages = [{"role": "system", "content": "Be brief."}, {'),
        """
        def ask_store(client, model, question):
            history = [{"role": "user", "content": question}]
            while True:
                response = client.chat.completions.create(
                    model=model, messages=history, functions=STORE_FUNCTIONS
                )
                said = response.choices[0].message.to_dict()
                if "function_call" not in said:
                    return said["content"]
                name = said["function_call"]["name"]
                history += [said, result_message(name, run_call(said, FUNCTIONS))]
        """,
    ],
}
STILL_RIGHT = {
    "02.3": {
        "Escapes do not change what JSON says.": ["drop ensure_ascii", "False -> True"],
    },
    "02.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "Escapes do not change what JSON says.": ["drop ensure_ascii", "False -> True"],
    },
}
FACTS = [
    ("the customer wins", "Of course, I'm here to help. If your headache"),
    ("the model writes *acetaminophen*", r'"arguments": "{\"medicine\": \"acetaminophen\"}"'),
    ("`on_shelf` is `False`", "q=acetaminophen', 'on_shelf': False"),
    (
        "`auto` lets the model chat, just as `none` does",
        lambda names: calls(names)[:2] == [None, None],
    ),
    ("Only `forced` gives us a call", lambda names: calls(names)[2]["name"] == "search_medicine"),
    ("the small note above the reply", "via bridge: legacy functions"),
    ("the model picks `get_products`", 'call 1: get_products: {"search": "gin"}'),
    (
        "the prices and stock from the result",
        "22,990 and 24,990 Chilean pesos respectively, with 9 and 7",
    ),
]
FACTS_AFTER_EDITS = [
    (
        "Which tabs hold a call now?",
        lambda names: list(map(bool, calls(names))) == [True, False, True],
    ),
    (
        "Which function does the model pick now?",
        lambda names: names["messages"][-1]["name"] == "get_categories",
    ),
]


def calls(names):
    replies = [names["post"](names["customer"], one) for one in names["settings"].values()]
    return [reply.get("function_call") for reply in replies]


def verify_it_starts_from_the_request_that_failed_in_lesson_01(names):
    assert names["STUBBORN"] in customer_messages()
