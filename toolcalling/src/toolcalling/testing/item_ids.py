"""The ids of scripted items say which reasoning item each one followed: `fc_1_rs_1_1`.

So any FakeModel can judge a history, even one that was saved while another was playing.
"""

import re
from base64 import b64encode
from typing import Any

_REASONING = r"rs_\d+_\d+.*"


def tie_together(output: list[dict[str, Any]], history: list[dict[str, Any]]) -> None:
    """Give the items of a reply their final ids, none of which is in the history."""
    taken = {item.get("id") for item in history}
    suffix = ""
    for item in output:
        item["id"] += suffix
        while item["id"] in taken:
            item["id"] = item["id"].replace("_", "_0", 1)
        suffix = ""
        if item["type"] == "reasoning":
            item["encrypted_content"], suffix = seal(item["id"]), f"_{item['id']}"


def seal(id: str) -> str:
    """The `encrypted_content` of the reasoning item that has this id."""
    return b64encode(f"scripted reasoning {id}".encode()).decode()


def is_scripted_reasoning(id: Any) -> bool:
    return isinstance(id, str) and bool(re.fullmatch(_REASONING, id))


def reasoning_before(id: str) -> str | None:
    found = re.search(f"_({_REASONING})", id)
    return found[1] if found else None
