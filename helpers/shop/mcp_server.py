"""The liquor store as an MCP server. A client starts this file, and talks to it over stdio."""

from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from helpers.liquor import get_products

server = MCPServer("liquor-store", log_level="WARNING")


@server.tool(name="products.search")
async def search(words: str) -> dict[str, Any]:
    """Find up to three products by name or category. Prices are in Chilean pesos."""
    found = get_products(words, limit=3)["items"]
    return {"products": [{"name": item["name"], "price": item["price"]} for item in found]}


@server.tool(name="products.stock")
async def stock(name: str) -> int:
    """Count the bottles in stock of one product, given its full name."""
    for item in get_products(name)["items"]:
        if item["name"] == name:
            return int(item["stock"])
    raise ToolError(f"No product is called {name!r}. Search for its full name first.")


if __name__ == "__main__":
    server.run()  # stdout now carries the protocol, so log to stderr and never print
