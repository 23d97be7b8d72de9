from typing import Any

from helpers.liquor import get_categories, get_products
from helpers.teaching import rules
from helpers.teaching.expectations import attempt, same
from helpers.teaching.watching import Play, planned, scenario, watch
from helpers.testing import FakeModel, call


def ask_store(answer: Any) -> None:
    # Tried alone, so that the course's first verdict is three lines and not a conversation.
    model = FakeModel(["Good morning!"])
    attempt(answer, model.client, model.model, "Hello", given="a scripted model, and 'Hello'")
    if model.requests:
        offered = sorted(tool["function"]["name"] for tool in model.requests[0].get("tools", []))
        hint = "The model can ask only for the functions that are in the list of tools."
        same(offered, ["get_categories", "get_products"], of="the tools on offer", hint=hint)

    def act(play: Play) -> None:
        play.ask(answer, question=play.random.choice(["What do you sell?", "Any rum?"]))

    kinds = planned(call("get_categories"), gives=get_categories())
    rum = planned(call("get_products", search="rum"), gives=get_products("rum"))
    scenarios = [
        scenario("a call to get_categories", kinds),
        scenario("a call to get_products", rum),
    ]
    watch(act, [rules.sends_the_question, rules.sends_results, rules.returns_the_text], scenarios)


CHECKS = [ask_store]
