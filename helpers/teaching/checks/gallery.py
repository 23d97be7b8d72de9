"""The eight bad replies of lesson 07, for any loop's tools."""

from helpers.teaching.scripts import ends_in_stop, planned, without_ids
from toolcalling import ToolError
from toolcalling.testing import Said, ScriptedCall, call, cut_off


def gallery(good: ScriptedCall, other: ScriptedCall, argument: str) -> dict[str, Said]:
    """From two good calls to one tool, which requires this argument to be a string."""

    def invalid(arguments: str) -> ScriptedCall:
        return planned(call(good.name, arguments), invalid=[])

    closed = planned(other, raises=ToolError("It is closed today."))
    return {
        "empty arguments": invalid(""),
        "two objects in one": invalid(good.arguments + other.arguments),
        "cut short": cut_off(invalid(good.arguments[:-3])),
        "wrong type": planned(call(good.name, None, **{argument: 7}), invalid=[argument]),
        "unknown tool": planned(call("shop.lookup", good.arguments), invalid=[]),
        "the first call raises": [closed, good],
        "a call that ends in stop": ends_in_stop(good),
        "no call id": without_ids(good),
    }
