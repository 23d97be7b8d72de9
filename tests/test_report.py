import csv
import json
import os

import pytest
from support import LESSONS

from helpers.commands.main import main
from helpers.teaching import check


def cell(exercise, verdict, source="mine = 1"):
    shown = {"text/plain": [f"Exercise {exercise}: {verdict}\n", "Some advice."]}
    outputs = [{"output_type": "display_data", "data": shown, "metadata": {}}]
    return {"cell_type": "code", "source": f'{source}\ncheck("{exercise}", f)', "outputs": outputs}


@pytest.fixture
def hand_in(tmp_path):
    def write(name, *cells):
        path = tmp_path / "class" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"cells": cells or [cell("03.1", "passed")]}))
        return path

    (tmp_path / "class").mkdir()
    return write


@pytest.fixture
def report(tmp_path, capsys):
    def run():
        assert main(["report", str(tmp_path / "class"), "--csv", str(tmp_path / "out.csv")]) == 0
        with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
            rows = {row.pop("Learner"): row for row in csv.DictReader(file)}
        return rows, "".join(capsys.readouterr())

    return run


def test_learners_by_exercises_and_the_most_failed(hand_in, report):
    hand_in("ana/03_tools.ipynb", cell("03.1", "passed"), cell("03.2", "not yet"))
    hand_in("ana/04_json_mode.ipynb", cell("04.1", "passed"))
    hand_in("bo/03_tools.ipynb", cell("03.1", "not yet"), cell("03.2", "not yet"))
    rows, output = report()
    wanted = ["Passed", "Exercise 03.1", "Exercise 03.2", "Exercise 03.3", "Exercise 04.1"]
    assert [rows["ana"][name] for name in wanted] == ["2", "1", "0", "", "1"]
    assert [rows["bo"][name] for name in wanted] == ["0", "0", "0", "", ""]
    assert "\nana      +x." in output
    assert "Most failed:\n  03.2  2 of the 2 who tried it\n  03.1  1 of the 2" in output


def test_it_reads_what_check_really_shows(hand_in, report, capsys):
    named = lambda name: {"type": "function", "function": name}  # noqa: E731
    check("03.2", lambda choice: choice if isinstance(choice, str) else named(choice))
    saved = cell("03.2", "")
    saved["outputs"][0]["data"]["text/plain"] = capsys.readouterr().out
    hand_in("ana.ipynb", saved)
    assert report()[0]["ana"]["Exercise 03.2"] == "1"


def test_the_best_attempt_counts_and_printed_words_do_not(hand_in, report):
    printed = {"output_type": "stream", "text": "Exercise 03.2: passed"}
    hand_in("ana/03_tools.ipynb", cell("03.1", "passed"), cell("03.1", "not yet"))
    hand_in("ana/03_tools.fresh.ipynb", cell("03.1", "not yet"))
    hand_in("ana/03_tools (1).ipynb", {**cell("03.2", ""), "outputs": [printed]})
    hand_in("ana/.ipynb_checkpoints/03_tools.ipynb", cell("03.3", "passed"))
    rows, _ = report()
    assert [(name, row["Passed"]) for name, row in rows.items()] == [("ana", "1")]


def assert_nothing_tried(row):
    assert row.pop("Passed") == "0" and len(row) >= 33 and set(row.values()) == {""}


def test_an_untouched_course_folder_has_tried_nothing(tmp_path, report):
    main(["init", str(tmp_path / "class/ana")])
    rows, output = report()
    assert_nothing_tried(rows["ana"])
    assert "Skipped" not in output


@pytest.mark.parametrize(
    "layout",
    [
        "{name}/{lesson}.ipynb",
        "all/{name}/notebooks-es/{lesson}.ipynb",
        "{name}/homework {n}.ipynb",
        "{lesson}/{name}.ipynb",
        "Lesson {n}/{name}/{lesson}.ipynb",
        "all/{name}_{lesson}.ipynb",
        "{name}-0{n}.IPYNB",
        "{lesson} - {name} (1).ipynb.txt",
        "{name}_{id}_assignsubmission_file_/{lesson}.ipynb",
        "week {n}/{name}_LATE_{id}_9876{n}_{lesson}-1.ipynb",
        "Week {n}_{name}_attempt_2026-12-01-10-00-00_{lesson}.ipynb",
        "{id}-55{n} - {name} - Dec 1, 2026 1000 AM/{lesson}.ipynb",
    ],
)
def test_learners_are_found_however_the_files_are_named(hand_in, report, layout):
    for name, number in [("Jose\u0301 Paz", 1001), ("李雷", 1002)]:
        for n in (3, 4):
            path = layout.format(name=name, id=number, n=n, lesson=LESSONS[n].stem)
            hand_in(path, cell(f"0{n}.1", "passed"))
    rows, _ = report()
    assert {name: row["Passed"] for name, row in rows.items()} == {"José Paz": "2", "李雷": "2"}


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["li_101_901_a.ipynb", "li_102_902_a.ipynb"], ["li (101)", "li (102)"]),
        (["a/li/03_tools.ipynb", "b/li/03_tools.ipynb"], ["a/li", "b/li"]),
        (["student_03.ipynb", "student_04.ipynb"], ["student_03", "student_04"]),
        (["03_tools.ipynb", "03_tools (1).ipynb"], ["class", "class (1)"]),
    ],
)
def test_two_people_are_never_merged(hand_in, report, files, names):
    for name in files:
        hand_in(name)
    assert list(report()[0]) == names


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.ipynb", b'{"cells": [{'),
        ("list.ipynb", b"[1]"),
        ("odd.ipynb", b'{"cells": [{"cell_type": "code", "source": 7}]}'),
        ("binary.ipynb", b"\xff\x00\xfe"),
        ("physics.ipynb", b'{"cells": [{"cell_type": "code", "source": "1"}]}'),
        ("essay.pdf", b"%PDF"),
        ("bo.zip", b"PK"),
    ],
)
def test_a_damaged_or_foreign_file_is_named_and_skipped(hand_in, report, name, content):
    hand_in("ana.ipynb").with_name(name).write_bytes(content)
    rows, output = report()
    assert list(rows) == ["ana"] and f"Skipped {name}: " in output


def test_names_stay_text(hand_in, report):
    for name in ("=1+1", "@cmd", "007", "a\x1b[2J\nb", "[red]c"):
        hand_in(f"{name}/03_tools.ipynb")
    rows, output = report()
    assert set(rows) == {"'=1+1", "'@cmd", "'007", r"a\x1b[2J b", "'[red]c"}
    assert "\x1b" not in output and "[red]c" in output


def test_mistakes_get_one_line_and_lose_nothing(tmp_path, hand_in, capsys):
    folder = str(tmp_path / "class")
    assert main(["report", folder]) == main(["report", f"{folder}.zip"]) == 1
    work = hand_in("ana.ipynb")
    assert main(["report", folder, "--csv", str(work)]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 3 and "cells" in work.read_text()


@pytest.mark.parametrize(
    "edit",
    [
        lambda ours: b"Name,Midterm\r\nAna,91\r\n",
        lambda ours: ours + b'"bo",0\r\n',
        lambda ours: ours.replace(b'"ana"', b'"Ana Paz"'),
        lambda ours: ours.replace(b'1,1,""', b"2,1,1"),
    ],
    ids=["their own", "a row added", "a name corrected", "a mark and its total changed"],
)
def test_a_gradebook_with_anything_of_the_teachers_in_it_is_kept(
    tmp_path, hand_in, report, capsys, edit
):
    hand_in("ana/03_tools.ipynb")
    report()
    book = tmp_path / "out.csv"
    theirs = edit(book.read_bytes())
    for path in (book, tmp_path / "never ours.csv"):
        path.write_bytes(theirs)
        hand_in("cy/03_tools.ipynb")
        assert main(["report", str(tmp_path / "class"), "--csv", str(path)]) == 1
        assert path.read_bytes() == theirs and "Give --csv another name" in capsys.readouterr().err


def test_its_own_gradebook_is_brought_up_to_date_and_stays_private(tmp_path, hand_in, report):
    hand_in("ana/03_tools.ipynb")
    report()
    (tmp_path / "out.csv").chmod(0o600)
    hand_in("bo/03_tools.ipynb")
    assert list(report()[0]) == ["ana", "bo"]
    assert os.name != "posix" or (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600
