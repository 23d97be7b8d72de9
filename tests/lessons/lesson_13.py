import re

WRONG = {
    "13.1": [
        ("(usage.prompt_tokens - reused)", "usage.prompt_tokens", "Pay once"),
        ("cached(usage)", "usage.prompt_tokens_details.cached_tokens", "no prompt_tokens_details"),
        ("return None", "return 0", "not the same as free"),
        ("1_000_000", "1000", "Expected: 0.003"),
    ],
    "13.2": [
        ('sorted(tools, key=lambda tool: tool["function"]["name"])', "tools", "Sort them"),
        ('f"It is {time}. {question}"', "question", "still needs the time"),
        ("[*history, user(", "[history[0], user(time), *history[1:], user(", "exactly as it was"),
        ("    return {", "    history.append(user(time))\n    return {", "Do not change"),
    ],
    "13.3": [
        ("messages[starts[-1] :]", "messages[-2:]", "In place of the earlier"),
        ('choice.finish_reason == "length"', "False", "Half a summary"),
        ("len(starts) < 2", "False", "only one turn"),
        ("[*earlier, request]", "earlier", "Ask for a summary"),
        ("[*earlier, request]", "[user(json.dumps(earlier))]", "Ask for a summary"),
        ("[*earlier, request]", "[request]", "Send the earlier turns"),
        ("[messages[0], user(", "[user(", "system message"),
    ],
}

RIGHT = {
    "13.1": [
        ("/ 1_000_000", "* 1e-6"),
        (
            "cached(usage)",
            '(usage.to_dict().get("prompt_tokens_details") or {}).get("cached_tokens", 0)',
        ),
    ],
    "13.2": [
        (
            'user(f"It is {time}. {question}")',
            'user(question), {"role": "system", "content": time}',
        ),
        ('lambda tool: tool["function"]["name"]', "json.dumps, reverse=True"),
    ],
    "13.3": [
        ("[*earlier, request]", '[user(f"Summarise this: {json.dumps(earlier[1:])}")]'),
        ('f"Summary of earlier turns: {choice.message.content}"', "choice.message.content"),
    ],
}
STILL_RIGHT = {
    "13.3": {
        "A reply has one choice, so the first is the last.": ["0 -> -1"],
        "The first message is the system's.": ["enumerate(messages) -> only [1:]"],
    },
}


def versions_that_say(names, words, probe):
    return [v for v, replies in names["probed"].items() if words in names["said"](replies[probe])]


def share_of_the_bill_left(names):
    whole, less = (float(names["priced"](tokens)["total"]) for tokens in names["bills"].values())
    return less / whole


FACTS = [
    ("gets an answer in English", "Busca vodka, por favor.\nModel: Here is a vodka option"),
    ("Each question took two requests", lambda names: len(names["usages"]) == 8),
    ("from 355 tokens to 1,120", lambda names: names["counts"]["input"][::7] == [355, 1120]),
    ("6,146 tokens in, for only 353 out", "6146, 'input that was not cached': 488, 'output': 353"),
    ("the first request was mostly cached", '"cached_tokens": 332'),
    (
        "72 tokens with no tools, 343 with our two, and 1,150 with nineteen",
        lambda names: list(names["hello"].values()) == [72, 192, 343, 1150],
    ),
    ("Ten products add 445 tokens", "ten products 445"),
    ("adds another 91", "indented 536"),
    ("alone take 125", "ten names and prices 125"),
    ("With the time first, 39", "time_first | 1191 | 39"),
    ("With the time last, 1,175", "time_last | 1191 | 1175"),
    ("from 1,185 tokens to 515", "Input tokens | 1185 | 515 |"),
    ("cuts it to 547", "| 515 | 547 |"),
    ("a request that read 1,022", "1022 tokens in"),
    ("saves 151 tokens", lambda n: n["sizes"]["everything"] - n["sizes"]["fewer tools"] == 151),
    ("kept neither the day nor any price", lambda n: not re.search(r"Friday|\d", n["summary"])),
    ("the model finds Friday", lambda n: versions_that_say(n, "Friday", 1) == ["everything"]),
    ("will not say which day", lambda n: versions_that_say(n, "Friday", 0) == []),
    (
        "names a rum as the cheaper gin",
        lambda n: versions_that_say(n, "Corsario", 2) == ["everything"],
    ),
    ("gets that one right", lambda n: versions_that_say(n, "22990", 2) == ["fewer tools"]),
    ("`get_categories` for tonic", lambda n: versions_that_say(n, "categ", 3) == ["fewer tools"]),
    ("does not report `cache_write`", "cache_write=None"),
    ("about two thirds off", lambda names: 0.3 < share_of_the_bill_left(names) < 0.36),
]
