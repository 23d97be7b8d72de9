"""Lesson 14's server, through the SDK's own client."""

import asyncio
import os
import sys

import psutil
import pytest
from mcp import StdioServerParameters, stdio_client

from helpers import CourseError
from helpers.liquor import get_products
from helpers.shop import mcp_server
from helpers.teaching.sessions import connected


def test_every_product_can_be_counted_by_its_name_and_nothing_by_a_part_of_one():
    products = [p for offset in range(0, 90, 15) for p in get_products("", 15, offset)["items"]]

    async def count():
        async with connected(mcp_server.server) as session:
            names = [*(product["name"] for product in products), "gin"]
            return [await session.call_tool("products.stock", {"name": name}) for name in names]

    *found, vague = asyncio.run(count())
    assert [r.structured_content["result"] for r in found] == [p["stock"] for p in products]
    assert vague.is_error
    assert "full name" in vague.content[0].text


@pytest.mark.heavy
def test_over_stdio_an_error_comes_out_as_itself_and_the_process_is_gone():
    env = {"PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    command = StdioServerParameters(command=sys.executable, args=[mcp_server.__file__], env=env)
    before, started = set(psutil.Process().children()), set()

    async def fail():
        async with connected(stdio_client(command, errlog=sys.__stderr__)) as session:
            result = await session.call_tool("products.search", {"words": "gin"})
            started.update(set(psutil.Process().children()) - before)
            raise CourseError(result.content[0].text)

    with pytest.raises(CourseError, match="Boldo Bravío Gin"):
        asyncio.run(fail())
    assert [process.is_running() for process in started] == [False]
