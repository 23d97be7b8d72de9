"""Many customers at once on lesson 15's service. Run: python benchmarks/conversations.py"""

import asyncio
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx2
import openai

from helpers.liquor import get_products
from helpers.shop.service import create_app
from helpers.testing import FakeModel, call


class Crowded(httpx2.AsyncBaseTransport):
    """Holds a fake model's replies until every customer is waiting, then frees them shuffled."""

    def __init__(self, model: FakeModel, customers: int) -> None:
        self.model, self.everyone = model, asyncio.Barrier(customers)
        self.random = random.Random(0)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await self.everyone.wait()
        await asyncio.sleep(self.random.random() / 20)
        body = json.loads(request.content)
        reply = await self.model.async_client.post(
            "/chat/completions", body=body, cast_to=httpx2.Response
        )
        return httpx2.Response(reply.status_code, headers=reply.headers, content=reply.content)


def reply_to(body: dict[str, Any]) -> Any:
    """Answer from the history alone, so that a mixed history gives a wrong answer."""
    asked = [message["content"] for message in body["messages"] if message["role"] == "user"]
    last = body["messages"][-1]
    if last["role"] == "tool":
        return f"{asked[0]} got {json.loads(last['content']).get('ordered')}"
    return call("place_order", product=asked[1], quantity=1) if asked[1:] else f"Hello, {asked[0]}"


async def visit(web: httpx2.AsyncClient, name: str, product: str) -> bool:
    """Say hello, order, and approve twice at once. Is everything there, and nothing else?"""
    headers = {"Authorization": f"Bearer {(await web.post('/users')).json()['token']}"}
    hello = await web.post("/messages", json={"text": name}, headers=headers)
    streamed = "".join(json.loads(line).get("text", "") for line in hello.text.splitlines())
    await web.post("/messages", json={"text": product}, headers=headers)
    ticket = (await web.get("/conversation", headers=headers)).json()["ticket"]
    approval = {"ticket": ticket, "approve": True}
    await asyncio.gather(*(web.post("/decision", json=approval, headers=headers) for _ in "12"))
    seen = (await web.get("/conversation", headers=headers)).json()
    said = [message["text"] for message in seen["messages"]]
    return (
        streamed == f"Hello, {name}"
        and said == [name, streamed, product, f"{name} got {product}"]
        and seen["orders"] == [{"product": product, "quantity": 1}]
    )


async def intact_conversations(customers: int) -> int:
    pages = (get_products(limit=15, offset=offset)["items"] for offset in range(0, 60, 15))
    products = [item["name"] for page in pages for item in page if item["stock"] >= 12]
    transport = Crowded(FakeModel([reply_to] * 3 * customers), customers)
    http = httpx2.AsyncClient(transport=transport)
    client = openai.AsyncOpenAI(api_key="none", base_url="http://fake.invalid", http_client=http)
    with tempfile.TemporaryDirectory() as folder:
        app = create_app(client, "scripted-example", Path(folder, "shop.db"))
        web = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://shop")
        visits = [
            asyncio.create_task(visit(web, f"Customer {n}", products[n % len(products)]))
            for n in range(customers)
        ]
        # One customer who is lost would keep the rest waiting for ever.
        finished, _ = await asyncio.wait(visits, timeout=30 + customers)
        return sum(task.result() for task in finished)


def hold_conversations(customers: int = 200) -> bool:
    started = time.perf_counter()
    intact = asyncio.run(intact_conversations(customers))
    seconds = time.perf_counter() - started
    print(f"Conversations at once: {intact} of {customers} intact, in {seconds:.1f} s")
    return intact == customers


if __name__ == "__main__":
    sys.exit(0 if hold_conversations() else 1)
