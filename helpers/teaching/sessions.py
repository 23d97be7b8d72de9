"""An MCP session for a notebook, where an error should be short enough to read."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any


@asynccontextmanager
async def connected(server: Any) -> AsyncIterator[Any]:
    """`Client(server)`, but an error in the block is not wrapped in an ExceptionGroup."""
    from mcp import Client  # slow to load, and a progress board imports every lesson's checks

    stack = AsyncExitStack()
    try:
        yield await stack.enter_async_context(Client(server))
    finally:
        await stack.aclose()  # closes the client without showing it the error
