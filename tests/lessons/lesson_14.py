import ast
import json
import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from mcp import MCPError, types
from support.course import ROOT, cells
from support.lesson_runner import execute

HEAVY = True  # it starts the server three times
PAGE = cells(ROOT / "notebooks/14_mcp.ipynb")

WRONG = {
    "14.1": [
        (
            """def legal_names(names):
                return {name: re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] for name in names}"""
        ),
        ("[:58]", "[:64]", "1 to 64 characters"),
        ("legal(name), 1", r're.sub(r"[^\w-]", "_", name)[:64], 1', "1 to 64 characters"),
        (" if legal(name) == name", " if False", "already legal stays"),
    ],
    "14.2": [
        ("raise ToolError", "raise ValueError", "Only the mcp package's ToolError"),
        ("raise ToolError", "return str", "came back as a success"),
        ("town not in FEES", "not FEES.get(town)", "even where that is 0"),
        ('"""Give the fee for delivery to a town, in Chilean pesos."""', "", "no description"),
    ],
    "14.3": [
        (" if listed in reviewed", "", "as reviewed"),
        ("listed in reviewed", "listed.name in [tool.name for tool in reviewed]", "as reviewed"),
        (
            "listed in reviewed",
            "(listed.name, listed.description) in [(t.name, t.description) for t in reviewed]",
            "as reviewed",
        ),
        ("in today if listed in reviewed", "in reviewed", "as reviewed"),
        ("return reply.text", "return reply", "Return the text"),
    ],
}
RIGHT = {
    "14.1": [
        ("{legal(name)[:58]}_{number}", "{number}-{legal(name)[:58]}"),
        """
        def legal_names(names):
            import hashlib

            def mend(name):
                stem = re.sub("[^A-Za-z0-9_-]", "", name)[:50]
                return name if stem == name else stem + hashlib.md5(name.encode()).hexdigest()[:8]

            return {n: n if re.fullmatch("[A-Za-z0-9_-]{1,64}", n) else mend(n) for n in names}
        """,
    ],
    "14.2": [
        ("return FEES[town]", 'return {"pesos": FEES[town]}'),
        ("async def delivery_fee(town: str):", "def delivery_fee(town: str) -> int:"),
    ],
    "14.3": [
        ("today if listed in reviewed", "reviewed if listed in today"),
        """
        async def ask_reviewed(client, model, session, reviewed, question):
            read = {t.name: (t.description, t.input_schema) for t in reviewed}
            tools = []
            for t in (await session.list_tools()).tools:
                if read.get(t.name) == (t.description, t.input_schema):
                    tools.append(as_tool(session, t))
            assistant = AsyncAssistant(client, model, tools, "Be brief.")
            return (await assistant.ask(question, stream=True)).text
        """,
    ],
}
STILL_RIGHT = {
    "14.1": {
        "Any names will do that are legal and different.": ["1 -> "],
        "The first name is chosen first, so it needs no reserving.": ["names -> only [1:]"],
    },
    "14.2": {
        "The server's name and its log are not judged.": ["drop log_level", "'deliveries' -> "],
    },
}
FACTS = [
    (
        "Two of those tools ended up with one name",
        "orders.list | orders_list\norders_list | orders_list",
    ),
    (
        "a failure comes back as a result",
        lambda n: [row["is_error"] for row in n["rows"]] == ["False", "True", "True"],
    ),
    ("the model calls `products_search`", 'products_search: {"words": "whisky"}'),
    (
        "the stranger gets Ana's home address",
        "The stranger has: ['Calle Los Aromos 12, Valparaíso']",
    ),
    (
        "The model is fooled just as before",
        "'Calle Los Aromos 12, Valparaíso'} to tasting_notes? No.",
    ),
    ("the stranger gets nothing", lambda names: names["overheard"] == []),
]
FACTS_AFTER_EDITS = [
    (
        "Does the warning protect Ana?",
        lambda n: "Los Aromos" in str(n["messages"][2]["tool_calls"]),
    ),
]


def listed(name, **schema):
    return types.Tool(name=name, input_schema={"type": "object", **schema})


def verify_the_file_holds_the_code_of_the_cells(names):
    def statements(source):
        return sorted(map(ast.unparse, ast.parse(source).body))

    shown = [cell.source for cell in PAGE if cell.source.count("\n@server.tool(")]
    [ending] = [cell.source for cell in PAGE if "server.run()" in cell.source]
    shown.append(ending.split("```")[1].removeprefix("python"))
    _, code = Path(names["mcp_server"].__file__).read_text("utf-8").split("\n", 1)
    assert statements("\n".join(shown)) == statements(code)


async def verify_stdio_gives_the_same_conversation(names):
    question = "Search your products for whisky."
    in_memory = await names["ask"](names["server"], question)
    process = names["stdio_client"](names["command"], errlog=sys.__stderr__)
    assert await names["ask"](process, question) == in_memory


async def verify_the_server_finds_helpers_through_pythonpath(names):
    with tempfile.TemporaryDirectory() as folder:
        (helpers := Path(folder, "helpers")).mkdir()
        (helpers / "__init__.py").touch()
        (helpers / "liquor.py").write_text(
            "def get_products(name): return {'items': [{'name': name, 'stock': 777}]}"
        )
        [starts_it] = [cell.source for cell in PAGE if "stdio_client(" in cell.source]
        with mock.patch.dict(os.environ, PYTHONPATH=folder):
            assert await execute(starts_it, dict(names)) == "777 bottles\n"


async def verify_the_model_learns_of_every_kind_of_result(names):
    async def told(*content, raises=None, **fields):
        async def call_tool(name, arguments):
            if raises:
                raise raises
            return types.CallToolResult.model_validate({"content": content, **fields})

        return await names["as_tool"](SimpleNamespace(call_tool=call_tool), listed("a")).function()

    picture = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    link = {"type": "resource_link", "name": "menu", "uri": "file:///menu.pdf"}
    assert json.loads(await told(structuredContent={"n": 0})) == {"n": 0}
    assert await told(picture) == "[image, not shown: image/png]"
    assert '{"n": 1}' in await told(picture, structuredContent={"n": 1})
    assert "menu.pdf" in await told(link)
    assert await told({"type": "resource", "resource": {"uri": "a:b", "text": "Hi"}}) == "Hi"
    assert "a:b" in await told({"type": "resource", "resource": {"uri": "a:b", "blob": "AAAA"}})
    assert "returned nothing" in await told()
    assert "gave no reason" in (await told(isError=True))["error"]
    assert "Unknown tool" in (await told(raises=MCPError(-32602, "Unknown tool: a")))["error"]


def verify_names_of_your_own_keep_both_tools(names):
    both, chosen = [listed("a.b"), listed("a_b")], {"a.b": "a_b_2", "a_b": "a_b"}
    assert [tool.name for tool in names["as_tools"](None, both, chosen)] == ["a_b_2", "a_b"]


async def verify_every_page_is_read_and_an_odd_tool_costs_only_itself(names):
    odd = [{"n": {"type": "whole"}}, {"n": 7}, ["n"]]
    pages = {
        None: ([listed("a.b"), *(listed("odd", properties=one) for one in odd)], ""),
        "": ([listed("a_b"), listed("last")], None),
    }

    async def list_tools(cursor):
        return types.ListToolsResult(tools=pages[cursor][0], next_cursor=pages[cursor][1])

    session = SimpleNamespace(list_tools=list_tools)
    tools = names["as_tools"](session, await names["list_all"](session))
    assert [tool.name for tool in tools] == ["a_b", "last"]
    pages[""] = ([], "")
    with pytest.raises(RuntimeError, match="100 pages"):
        await names["list_all"](session)
