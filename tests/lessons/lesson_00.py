BOTH = "Tool.from_function(get_products), Tool.from_function(get_categories)"
WRONG = {
    "00.1": [
        (BOTH, "Tool.from_function(get_categories)", "the tools on offer"),
        ("tools=tools", "tools=[]", "the tools on offer"),
        (".ask(question)", '.ask("Hello")'),
        (".text", ""),
    ]
}
RIGHT = {
    "00.1": [
        (BOTH, "Tool.from_function(f) for f in (get_categories, get_products)"),
        ("tools=tools", "tools, system=SYSTEM"),
    ]
}


def tokens(names):
    return [response["usage"]["prompt_tokens"] for _, response in names["lesson"].traffic()]


FACTS = [
    ("it says 1,500 pesos per liter", "whisky is 1,500 pesos per liter"),
    ("the answer is now 44,990 pesos", "Model: The whisky costs 44,990 pesos."),
    ("In step 2, the model runs nothing", "[Step 2 of 5]\nThe model asks for a call."),
    ("the second request has more", lambda names: tokens(names)[2] > tokens(names)[1]),
]
FACTS_AFTER_EDITS = [
    ("What does the model invent", lambda names: "1,500" in str(names["lesson"].traffic()[3]))
]
