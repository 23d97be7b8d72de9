"""Tests to start your own from. `pytest --record-replies` asks a real model; `pytest` replays."""

import asyncio
import json
from pathlib import Path
from typing import Any

import httpx2

from helpers.testing import FakeModel, call, http_error
from toolcalling.testing import Recorded

from .database import Database
from .service import SYSTEM, create_app
from .tools import tools_for

REQUEST = "Please order one Turba Fueguina Whisky."
ORDER = {"product": "Turba Fueguina Whisky", "quantity": 1}


async def order_and_approve(source: FakeModel | Recorded, folder: Path) -> Any:
    """Play a customer, and return what the page would show at the end."""
    app = create_app(source.async_client, source.model, folder / "shop.db")
    transport = httpx2.ASGITransport(app)
    async with httpx2.AsyncClient(transport=transport, base_url="http://shop") as web:
        web.headers["Authorization"] = f"Bearer {(await web.post('/users')).json()['token']}"
        await web.post("/messages", json={"text": REQUEST})
        seen = (await web.get("/conversation")).json()
        assert (seen["waiting"], seen["orders"]) == ([ORDER], [])
        await web.post("/decision", json={"ticket": seen["ticket"], "approve": True})
        return (await web.get("/conversation")).json()


def test_an_order_stands_if_the_model_then_fails(tmp_path: Path) -> None:
    model = FakeModel([call("place_order", json.dumps(ORDER)), http_error(500)])
    seen = asyncio.run(order_and_approve(model, tmp_path))
    assert (seen["waiting"], seen["orders"]) == ([], [ORDER])


def test_a_clear_request_becomes_the_right_call(recorded: Recorded, tmp_path: Path) -> None:
    tools: Any = [tool.as_chat() for tool in tools_for(Database(tmp_path / "shop.db"), 1, None)]
    messages: Any = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": REQUEST}]
    response = recorded.client.chat.completions.create(
        model=recorded.model, messages=messages, tools=tools
    )
    [made] = response.choices[0].message.model_dump()["tool_calls"]
    assert made["function"]["name"] == "place_order"
    assert json.loads(made["function"]["arguments"]) == ORDER


def test_a_real_model_takes_an_order_to_the_end(recorded: Recorded, tmp_path: Path) -> None:
    seen = asyncio.run(order_and_approve(recorded, tmp_path))
    assert (seen["waiting"], seen["orders"]) == ([], [ORDER])
    assert seen["messages"][-1]["role"] == "assistant"
