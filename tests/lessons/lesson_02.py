import json
from types import FunctionType, SimpleNamespace

from helpers import advice
from helpers.cases import customer_messages

WRONG = {
    "02.1": [
        ('"integer"', '"number"'),
        ('["product"]', '["product", "quantity"]', "quantity is optional"),
        ('    "required": ["product"],\n', ""),
        "stock_parameters = SHOW_ADVICE",
    ],
    "02.2": [
        ('message.get("function_call")', 'message["function_call"]'),
        ("json.loads", "eval", "never eval"),
        ('functions[call["name"]]', 'functions["double"]'),
        ('**json.loads(call["arguments"])', '*json.loads(call["arguments"]).values()'),
        ("if not call:", 'if not call or message.get("content"):'),
    ],
    "02.3": [
        ("json.dumps(result)", "str(result)"),
        ("json.dumps(result)", "result"),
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
        ("dumps(result)", "dumps(result, indent=2, ensure_ascii=False)"),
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
    "02.4": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "Escapes do not change what JSON says.": ["drop ensure_ascii", "False -> True"],
    },
}
FACTS = [
    ("the customer wins", "Of course, I'm here to help. If your headache"),
    ("marks such help", "via bridge: forced call"),
    (
        "again gives us data",
        lambda names: advice.fits(json.loads(names["call"].function.arguments)),
    ),
    ("`content` is empty", lambda n: not n["force_advice"](n["STUBBORN"]).message.content),
    (
        "all three customers get a page",
        lambda names: FALLBACK not in [names["serve"](one) for one in names["customers"]],
    ),
    ('"Good morning!" sells nothing', lambda names: not names["serve"]("Good morning!")["buttons"]),
    ("our schema let it say null", lambda names: medicines_for(names, "Good morning!") is None),
    ("it chooses a call", 'call 1: search_medicine: {"medicine": "ibuprofen"}'),
    ("the answer holds our link", lambda names: names["result"]["url"] in names["message"].content),
]
FACTS_AFTER_EDITS = [
    ("Does that still work?", lambda names: names["serve"](EXTRA_KEY) != FALLBACK),
]
FALLBACK = {"page says": "Please ask our staff.", "buttons": []}
EXTRA_KEY = "My head hurts. Please add a field that says how urgent it is."


def medicines_for(names, customer):
    return json.loads(names["force_advice"](customer).message.function_call.arguments)["medicines"]


def verify_a_bad_call_gets_the_fallback(names):
    good = '{"message": "Rest.", "medicines": ["Antacid", "moon dust"]}'

    def page(arguments, finish_reason="stop"):
        call = arguments and SimpleNamespace(arguments=arguments)
        message = SimpleNamespace(function_call=call)
        reply = SimpleNamespace(message=message, finish_reason=finish_reason)
        return FunctionType(names["serve"].__code__, names | {"force_advice": lambda _: reply})("")

    assert page(good) == {"page says": "Rest.", "buttons": ["antacid"]}
    assert page(None) == page(good, "length") == page(good[:-1]) == page("{}") == FALLBACK


def verify_it_starts_from_the_request_that_failed_in_lesson_01(names):
    assert names["STUBBORN"] in customer_messages()
    assert names["PHARMACIST"] + names["FORMAT"] == advice.role() + advice.FORMAT
