"""The plumbing of an MCP client: its session, the pages of its list, the blocks of a result."""

import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

MOST_PAGES = 100  # a server's list may never end


@asynccontextmanager
async def connected(server: Any) -> AsyncIterator[Any]:
    """`Client(server)`, but an error in the block is not wrapped in an ExceptionGroup."""
    from mcp import Client  # slow to load, and a progress board imports every lesson's checks

    stack = AsyncExitStack()
    try:
        yield await stack.enter_async_context(Client(server))
    finally:
        await stack.aclose()  # closes the client without showing it the error


async def list_all(session: Any) -> list[Any]:
    """A large server lists its tools a page at a time."""
    listed, cursor = [], None
    for _ in range(MOST_PAGES):
        page = await session.list_tools(cursor=cursor)
        listed += page.tools
        if (cursor := page.next_cursor) is None:
            return listed
    raise RuntimeError(f"The server's list has more than {MOST_PAGES} pages.")


def text_of(result: Any) -> str:
    """A tool message holds only text, and the model must still learn what came back."""
    parts = []
    for block in result.content:
        item = block.resource if block.type == "resource" else block
        if hasattr(item, "text"):
            parts.append(item.text)
        else:
            parts.append(f"[{block.type}, not shown: {getattr(item, 'uri', item.mime_type)}]")
    has_text = any(block.type == "text" and block.text.strip() for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    if text := "\n".join(parts).strip():
        return text
    if result.is_error:
        return "The tool failed, and gave no reason."
    return "The tool ran, and returned nothing."
