"""The plain loop that learners copy, and `Assistant`, on the same scripts.

Lessons 06 and 07 build that loop, so their cells are compared with it too.
"""

import ast
import json

import openai
import pytest
from support.chat_wire import assert_legal
from support.course import ROOT, cells
from support.lesson_runner import has_tag

from helpers import Assistant, Tool, ToolError, loop
from helpers.testing import FakeModel, call, cut_off, http_error, refusal

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}}
SCRIPTS = {
    "an answer": ["Hello."],
    "two rounds": [[call("count", n=1), call("count", n=2.0)], call("count", ""), "Done."],
    "bad arguments": [
        [call("count", text) for text in ('{"n": ', "[1]", '{"n": 10}', '{"n": NaN}', '{"m": 1}')],
        "Sorry.",
    ],
    "an unknown tool": [call("shop.count", n=1), "Sorry."],
    "tools that raise": [[call("count", n=7), call("count", n=8), call("count", n=1)], "Sorry."],
    "a cut-off call": [cut_off(call("count", n=1)), "Sorry."],
    "a cut-off answer": [cut_off("Hel")],
    "a refusal": [refusal("No.")],
    "no end": [call("count", n=1)] * 8,
}


def counter(ran, **options):
    def count(n=0, m=0):  # the schema does not offer m
        ran.append(repr(n))
        if n > 6:
            raise ToolError("Too many.") if n == 7 else OSError("hunter2")
        return {"n": n}

    return Tool("count", "", SCHEMA, count, **options)


def outline(messages):
    """The words of an error may differ, but not which calls get one."""
    assert_legal(messages)
    assert "hunter2" not in str(messages)
    results = [json.loads(m["content"]) for m in messages if m["role"] == "tool"]
    return [m["role"] for m in messages], [r.get("n", "Too many" in str(r)) for r in results]


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_they_run_the_same_calls_and_end_alike(script):
    plain_ran, messages = [], [{"role": "user", "content": "Count."}]
    text = loop.finish_turn(FakeModel(script).client, "a-model", messages, [counter(plain_ran)])

    ran = []
    assistant = Assistant(FakeModel(script).client, "a-model", [counter(ran)])
    reply = assistant.ask("Count.")

    assert (text, plain_ran) == (reply.text if reply.stop == "done" else None, ran)
    assert outline(messages) == outline(assistant.messages)


def turn(script, tools):
    model, messages = FakeModel(script), [{"role": "user", "content": "Count."}]
    loop.finish_turn(model.client, model.model, messages, tools)
    return model.requests, messages


def test_with_no_tools_it_offers_none():
    requests, messages = turn([call("count"), "Sorry."], [])
    assert ["tools" in request for request in requests] == [False, False]
    assert "Unknown tool" in messages[2]["content"]


def test_a_tool_errors_words_go_to_the_model_and_any_others_to_the_log(caplog):
    requests, _ = turn([[call("count", n=7), call("count", n=8)], "Sorry."], [counter([])])
    assert requests[1]["messages"][2]["content"] == '{"error": "Too many."}'
    assert "hunter2" in caplog.text
    assert "hunter2" not in str(requests)


def test_a_call_that_needs_approval_is_not_run(caplog):
    turn([call("count", n=1), "Sorry."], [counter(ran := [], needs_approval=True)])
    assert ran == []
    assert "needs approval" in caplog.text


@pytest.mark.parametrize(
    "arguments",
    ["", None, "[1]", "null", '{"n": NaN}', '{"n": 1e999}', "{}{}", "[" * 100_000],
    ids=lambda text: repr(text)[:20],
)
def test_a_call_goes_back_in_a_form_that_servers_take(arguments):
    one = {"function": {"name": "shop.count" * 9, "arguments": arguments}}
    [result] = loop.answer_calls({"message": {"tool_calls": [one]}, "finish_reason": "stop"}, [])
    assert one["function"] == {"name": ("shop_count" * 9)[:64], "arguments": "{}"}
    assert result["tool_call_id"] == one["id"]
    assert len(one["id"]) == 9


@pytest.mark.parametrize("reply", ["", refusal("No.")])
def test_a_reply_with_no_text_leaves_a_message_with_some(reply):
    assert turn([reply], [])[1][-1]["content"] in ("(no answer)", "No.")


def test_after_a_failed_request_it_goes_on_and_runs_nothing_twice():
    model = FakeModel([call("count", n=1), http_error(429), "One."])
    messages, tools = [{"role": "user", "content": "Count."}], [counter(ran := [])]
    with pytest.raises(openai.RateLimitError):
        loop.finish_turn(model.client, model.model, messages, tools)
    assert loop.finish_turn(model.client, model.model, messages, tools) == "One."
    assert ran == ["1"]
    assert model.requests[1] == model.requests[2]


class Bare(ast.NodeTransformer):
    """The lessons leave out annotations and docstrings."""

    def visit_FunctionDef(self, node):
        node.returns, node.body = None, node.body[bool(ast.get_docstring(node)) :]
        return self.generic_visit(node)

    def visit_arg(self, node):
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node):
        return ast.copy_location(ast.Assign([node.target], node.value), node)


def functions(source):
    """Every version of each function, in order, written out again from its syntax tree."""
    versions = {}
    for node in Bare().visit(ast.parse(source)).body:
        if isinstance(node, ast.FunctionDef):
            versions.setdefault(node.name, []).append(ast.unparse(node))
    return versions


def taught_in(number):
    [path] = ROOT.glob(f"notebooks/{number}_*.ipynb")
    code = [c.source for c in cells(path) if c.cell_type == "code" and not has_tag(c, "exercise")]
    return functions("\n".join(code))


def test_lesson_07_ends_with_exactly_this_loop():
    held, taught = functions((ROOT / "helpers/loop.py").read_text("utf-8")), taught_in("07")
    del taught["reserve"], taught["send_back"]  # a tool, and a demonstration
    assert {name: versions[-1:] for name, versions in taught.items()} == held


def test_lesson_07_lists_the_whole_file():
    code = (ROOT / "helpers/loop.py").read_text("utf-8").split('"""\n\n', 1)[1]
    page = cells(ROOT / "notebooks/07_when_calls_go_wrong.ipynb")
    assert any(f"```python\n{code}```" in cell.source for cell in page)
    assert len(functions(code)) == 8  # as the fold's title says


@pytest.mark.parametrize("name", ["ask_model", "run_call", "answer_calls"])
def test_lesson_07_starts_from_lesson_06s_functions(name):
    assert taught_in("07")[name][:1] == taught_in("06")[name]
