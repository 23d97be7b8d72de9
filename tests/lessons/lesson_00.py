FACTS = [
    ("takes the price of 44,990 pesos", "costs 44,990 Chilean pesos"),
    ("makes the same call", 'el whisky?\nModel asks for call 1: get_products: {"search": "whisky"'),
    ("Chile writes this price as 44.990", "cuesta 44,990 pesos chilenos"),
]
