"""What the Responses API remembers between requests."""

from typing import Any

from toolcalling.testing.rules.shapes import ErrorReply, need, objects

Items = list[dict[str, Any]]


class Store:
    def __init__(self) -> None:
        self._responses: dict[str, Items] = {}
        self._conversations: dict[str, Items] = {}
        self._items: dict[str, dict[str, Any]] = {}

    def history(self, body: dict[str, Any]) -> Items:
        """All that a request stands for: what was stored before it, and then its own input."""
        previous, conversation = str(body.get("previous_response_id") or ""), _conversation(body)
        need(not (previous and conversation), "Give 'previous_response_id' or 'conversation'.")
        if previous and previous not in self._responses:
            message = f"No stored response has the id {previous!r}."
            raise ErrorReply(message, code="previous_response_not_found")
        earlier = self._responses.get(previous) or self._conversations.get(conversation, [])
        given = body.get("input", [])
        given = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return [*earlier, *map(self._resolved, objects(given, "input"))]

    def keep(self, body: dict[str, Any], history: Items, response: dict[str, Any]) -> None:
        items = history + response["output"]
        if conversation := _conversation(body):
            self._conversations[conversation] = items
        if body.get("store") is not False:
            self._responses[response["id"]] = items
            self._items |= {item["id"]: item for item in response["output"]}

    def begin_conversation(self, body: dict[str, Any]) -> dict[str, Any]:
        id = f"conv_scripted_{len(self._conversations) + 1}"
        self._conversations[id] = objects(body.get("items") or [], "items")
        metadata = body.get("metadata") or {}
        return {"id": id, "object": "conversation", "created_at": 0, "metadata": metadata}

    def _resolved(self, item: dict[str, Any]) -> dict[str, Any]:
        """An item that is little more than an id has to be looked up."""
        is_reference = item.get("type") == "item_reference" or item.keys() == {"id"}
        is_hollow = item.get("type") == "reasoning" and not item.get("encrypted_content")
        if not (is_reference or is_hollow):
            return item
        if (id := str(item.get("id"))) not in self._items:
            raise ErrorReply(
                f"No stored item has the id {id!r}. With store=False nothing is kept, so send "
                "each item back whole, and a reasoning item with its 'encrypted_content'.",
                status=404,
            )
        return self._items[id] if is_reference else item


def _conversation(body: dict[str, Any]) -> str:
    given = body.get("conversation")
    return str((given.get("id") if isinstance(given, dict) else given) or "")
