"""The notebooks as teaching material. nbval checks their outputs; this checks the rest."""

import re
from collections import Counter
from dataclasses import replace

import openai
import pytest
from support import LESSONS, ROOT, Loopback, cells, execute, run_lesson

from helpers import advice
from helpers.replay.recordings import Recording

# For each exercise, an edit that turns its solution into a mistake that people really make.
MISTAKES = {
    "01.1": (
        'text.strip().removeprefix("```json")',
        'text.replace("```json", "").replace("```", "")',
    ),
    "01.2": ("verdict(text, finish_reason)", 'verdict(text, "stop")'),
    "01.3": ("is_urgent(customer)", 'is_urgent(data["message"])'),
    "02.1": ('"integer"', '"number"'),
    "02.2": ('message.get("function_call")', 'message["function_call"]'),
    "02.3": ("json.dumps(result, ensure_ascii=False)", "str(result)"),
    "03.1": ('message.get("tool_calls") or []', 'message.get("tool_calls", [])'),
    "03.2": ('{"name": function_call["name"]}', 'function_call["name"]'),
    "03.3": ("for message in messages for call", "for message in messages[-2:] for call"),
    "04.1": (".lower()", ""),
    "04.2": ('"b": "cut off"', '"b": "not JSON"'),
    "04.3": ('set(data) - set(schema["properties"])', 'set(data) - set(schema["required"])'),
    "05.1": ('["string", "null"]', '"string"'),
    "05.2": ("str | None", "str | None = None"),
    "05.3": ('.get("refusal")', '["refusal"]'),
    "06.1": ("range(max_steps)", "range(max_steps + 1)"),
    "06.2": ("quantity: int", "quantity: float"),
    "06.3": ("starts[-turns]", "-2 * turns"),
    "07.1": ("except Exception", "except ZeroDivisionError"),
    "07.2": (
        'json.loads(text.strip() or "{}")',
        'json.JSONDecoder().raw_decode(text.strip() or "{}")[0]',
    ),
    "07.3": ('if call["id"] not in answered', ""),
    "08.1": ("[name]", "[name.replace(chr(39), '')]"),
    "08.2": ("1 <= arguments", "arguments"),
    "08.3": ("key not in done", "not done.get(key)"),
    "09.1": ('.get("content") or ""', '.get("content", "")'),
    "09.2": ('latest[fragment["index"]]', "latest[0]"),
    "09.3": ('"tool_calls" in reasons or "stop" in reasons', '"length" not in reasons'),
    "10.1": ('item["call_id"]', 'item["id"]'),
    "10.2": ('tool.get("description", "")', 'tool["description"]'),
    "10.3": ('call["input"]', 'json.loads(call["input"])'),
    "11.1": ('row["is right"]', 'row["fits"]'),
    "11.2": ("pairs.count((True, False))", "max(sum(a) - sum(b), 0)"),
    "11.3": ("[0] < target", "[1] < target"),
}


def exercises(path):
    page = cells(path)
    for cell, after in zip(page, page[1:], strict=False):
        if "exercise" in cell.metadata.get("tags", []):
            assert "<summary>Hint</summary>" in after.source
            checking = cell.source.splitlines()[-1]
            solution = re.search(r"\n```python\n(.*)\n```\n", after.source, re.DOTALL)[1]
            yield checking.split('"')[1], cell.source, f"{solution}\n{checking}"


@pytest.mark.parametrize("path", LESSONS[1:12], ids=lambda path: path.stem)
def test_each_solution_passes_and_the_starter_and_a_mistake_do_not(path, capsys):
    names = run_lesson(path)

    def outcome(source):
        capsys.readouterr()
        execute(source, names)
        return capsys.readouterr().out

    assert len(list(exercises(path))) >= 3
    for number, starter, solution in exercises(path):
        right, wrong = MISTAKES[number]
        assert right in solution, number
        assert outcome(starter).startswith(f"Exercise {number}: not ")
        mistaken = outcome(solution.replace(right, wrong))
        assert re.match(rf"Exercise {number}: not yet\n(Given|Got):", mistaken)
        assert outcome(solution).startswith(f"Exercise {number}: passed")
    assert "3 of 3 passed" in outcome(f"progress('{path.name[:2]}')")


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_saved_from_one_clean_run(path):
    code = [cell for cell in cells(path) if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert not re.search("nbval", cell.source + str(cell.metadata), re.IGNORECASE)
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            assert not re.search(r"/(root|home|Users|tmp)/\w|sk-\w{20}", str(output.get("text")))
            assert " object at 0x" not in output.get("data", {}).get("text/plain", "")


@pytest.mark.parametrize("path", LESSONS[:12], ids=lambda path: path.stem)
def test_a_lesson_has_a_diagram_with_alt_text(path):
    assert any(re.search(r"!\[[^\]]{40,}\]\(figures/", cell.source) for cell in cells(path))


@pytest.mark.parametrize(
    "path", [*LESSONS, ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.stem
)
def test_every_local_link_leads_somewhere(path):
    text = path.read_text("utf-8")
    targets = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)(?:#[\w-]+)?\)", text)
    assert [target for target in targets if not (path.parent / target).exists()] == []


GOOD = '{"message": "Type ``` here.", "medicines": null}'


@pytest.fixture(params=["lesson 01", "helpers"])
def verdict(request):
    return advice.verdict if request.param == "helpers" else run_lesson(LESSONS[1])["verdict"]


def test_complete_parses_and_fits_are_separate_verdicts(verdict):
    for text in (GOOD, f"```json\n{GOOD}\n```", f"Of course! {GOOD} Get well."):
        assert verdict(text, "stop") == "usable"
    assert verdict('{"message":' + "\n" * 500, "length") == "cut off"
    for text in (None, "", "Rest.", '{"message": {"message": "", "medicines": null}'):
        assert verdict(text, "stop") == "not JSON"
    for text in (
        "42",
        "null",
        f"[{GOOD}]",
        GOOD.replace("null", '""'),
        GOOD.replace("null", "[1]"),
    ):
        assert verdict(text, "stop") == "wrong shape"


def test_later_lessons_use_lesson_01s_prompt():
    assert run_lesson(LESSONS[1])["SYSTEM"] == advice.role() + advice.FORMAT


def test_the_naive_loop_breaks_on_each_fault_and_the_careful_one_on_none():
    names = run_lesson(LESSONS[7])
    for choice in names["replies"].values():
        assert names["outcome"](names["naive"], choice) != "Answered every call"
        assert names["outcome"](names["careful"], choice) == "Answered every call"


def test_the_responses_loop_never_sends_back_a_call_that_was_cut_off():
    names = run_lesson(LESSONS[10])
    cut = {"type": "function_call", "call_id": "c", "name": "get_current_weather"}
    outputs = iter([[{**cut, "arguments": '{"location":'}], []])
    with Loopback(lambda request: {"output": next(outputs)}) as server:
        client = openai.OpenAI(api_key="none", base_url=server.url)
        names["lesson"] = replace(names["lesson"], client=client)
        names["ask"]("Cairo?", {"get_current_weather": names["weather"]})
    _, call, result = server.requests[1].body["input"]
    assert call["arguments"] == "{}" and "not one valid JSON object" in result["output"]


def test_the_query_tool_is_bounded_by_the_database(tmp_path):
    names = run_lesson(LESSONS[8])
    copy = tmp_path / "copy.db"
    for sql in (
        "DELETE FROM products",
        f"VACUUM INTO '{copy}'",
        f"ATTACH '{copy}' AS c",
        "PRAGMA query_only=0",
    ):
        with pytest.raises(names["ToolError"], match="auth"):
            names["query"](sql)
    assert not copy.exists()
    assert len(names["query"]("SELECT 1 FROM products a, products b")["rows"]) == 5


def test_the_wilson_interval_matches_published_values():
    wilson = run_lesson(LESSONS[11])["wilson"]
    assert wilson(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


def test_the_readme_and_the_instructor_guide_count_what_is_in_the_files():
    readme = (ROOT / "README.md").read_text("utf-8")
    guide = (ROOT / "docs/instructor-guide.md").read_text("utf-8")
    for path in LESSONS[:12]:
        counts = Recording.load(ROOT / f"data/recordings/{path.stem}.json").counts()
        row = next(line for line in readme.splitlines() if f"(notebooks/{path.name})" in line)
        assert row.endswith(f"| {counts['recorded']} | {counts['scripted']} |"), "update README.md"
        assert f"| {path.name[:2]} | {live_requests(path)} |" in guide, "update the guide"


def live_requests(path):
    """Run a lesson, and count the requests that live mode would send to the model."""
    counts, find = Counter(), Recording.find

    def counting(recording, request):
        found = find(recording, request)
        counts["live"] += bool(found and request.is_for_model and not found.pinned)
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recording, "find", counting)
        run_lesson(path)
    return counts["live"]
