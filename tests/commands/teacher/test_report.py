import csv
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support.course import LESSONS, ROOT, copy_course
from support.hand_ins import worked_lesson
from support.system import link

from helpers.commands.main import main
from helpers.commands.teacher import report as command
from helpers.commands.teacher.hand_ins import Reader
from helpers.teaching.marks import marks_in


@pytest.fixture(scope="module", autouse=True)
def lessons_are_read_once():
    reader = Reader()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "Reader", lambda: reader)
        yield


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return worked_lesson(copy_course(tmp_path_factory.mktemp("today")), "03_tools")


@pytest.fixture(scope="module")
def by_1_1(tmp_path_factory):
    old = tmp_path_factory.mktemp("old")
    archive = ["git", "archive", "-o", old / "old.tar", "9f84c90", "helpers", "notebooks", "data"]
    if not shutil.which("git") or subprocess.call(archive, cwd=ROOT):
        pytest.skip("needs the project's git history")
    shutil.unpack_archive(old / "old.tar", old, filter="data")
    saved = worked_lesson(old, "03_tools", code=old)
    assert '"course": {' not in saved[0], "today's code ran in place of 1.1's"
    return saved


def cell(exercise, verdict, source="mine = 1"):
    marks = {"course": {verdict: [exercise]}}
    outputs = [{"output_type": "display_data", "data": {"text/plain": "..."}, "metadata": marks}]
    return {"cell_type": "code", "source": f'{source}\ncheck("{exercise}", f)', "outputs": outputs}


@pytest.fixture
def hand_in(tmp_path):
    def write(name, *cells, **stored):
        path = tmp_path / "class" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        cells = cells or [cell("03.1", "passed")]
        metadata = {"course": stored} if stored else {}
        path.write_text(json.dumps({"cells": cells, "metadata": metadata}))
        return path

    (tmp_path / "class").mkdir()
    return write


@pytest.fixture
def report(tmp_path, capsys):
    def run(by="folder"):
        words = ["report", str(tmp_path / "class"), "--csv", str(tmp_path / "out.csv")]
        assert main([*words, "--by", by] if by else words) == 0, capsys.readouterr().err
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


@pytest.mark.parametrize("release", ["today", "by_1_1"])
def test_it_reads_what_a_kernel_really_saved(request, hand_in, report, release):
    worked, run_too_early = request.getfixturevalue(release)
    assert "NameError" in run_too_early
    hand_in("ana/03_tools.ipynb").write_text(worked, "utf-8")
    hand_in("bo/03_tools.ipynb").write_text(run_too_early, "utf-8-sig", newline="\r\n")
    rows, _ = report()
    for row in (rows["ana"], rows["bo"]):
        assert [row[f"Exercise 03.{number}"] for number in (1, 2, 3)] == ["1", "0", ""]


def test_a_pass_is_known_by_its_metadata_whatever_its_words(today):
    outputs = [o for cell in json.loads(today[0])["cells"] for o in cell.get("outputs", [])]
    reworded = [marks_in(output | {"data": {"text/plain": "Aprobado"}}) for output in outputs]
    assert reworded.count({"03.1": "passed"}) == 2, "the verdict, and the score"
    for words in ("gpt-4.1 passed 30 of 36", "03.1 passed", "Exercise 03.1: passed, I hope"):
        assert marks_in({"output_type": "display_data", "data": {"text/plain": words}}) == {}


def test_a_changed_cell_that_raises_was_tried(hand_in, report):
    hand_in("ana.ipynb", {**cell("03.1", ""), "outputs": [{"output_type": "error"}]})
    assert report("file")[0]["ana"]["Exercise 03.1"] == "0"


def test_the_best_attempt_counts_and_printed_words_do_not(hand_in, report):
    printed = {"output_type": "stream", "text": "Exercise 03.2: passed"}
    hand_in("ana/03_tools.ipynb", cell("03.1", "passed"), cell("03.1", "not yet"))
    hand_in("ana/03_tools.fresh.ipynb", cell("03.1", "not yet"))
    hand_in("ana/03_tools (1).ipynb", {**cell("03.2", ""), "outputs": [printed]})
    hand_in("ana/.ipynb_checkpoints/03_tools.ipynb", cell("03.3", "passed"))
    rows, output = report()
    assert [(name, row["Passed"]) for name, row in rows.items()] == [("ana", "1")]
    assert "several copies of a lesson counts for: ana." in output


def assert_nothing_tried(row):
    assert row.pop("Passed") == "0"
    assert len(row) >= 33
    assert set(row.values()) == {""}


def test_an_untouched_course_folder_has_tried_nothing(tmp_path, report):
    main(["init", str(tmp_path / "class/ana")])
    rows, output = report()
    assert_nothing_tried(rows["ana"])
    assert "Skipped" not in output


@pytest.mark.parametrize(
    ("by", "layout"),
    [
        ("folder", "{name}/{lesson}.ipynb"),
        ("folder", "all/{name}/notebooks-es/{lesson}.ipynb"),
        ("folder", "2026-12 - Week 3/{name}/homework {n}.ipynb"),
        ("folder", "Lesson {n}/{name}/{lesson}.ipynb"),
        ("folder", "{name}/set {n}/{lesson}.ipynb"),
        ("folder2", "week {n}/{name}/{lesson}.ipynb"),
        ("file", "{lesson}/{name}.ipynb"),
        ("file", "week {n}/{name}_{lesson}.ipynb"),
        ("file", "{name}-0{n}.IPYNB"),
        ("file", "{lesson} - {name} (1).ipynb.txt"),
        ("file", "{name}_notebooks-es_{lesson}.ipynb"),
        ("moodle", "{name}_{id}_assignsubmission_file_/{lesson}.ipynb"),
        ("canvas", "week {n}/{name}_LATE_{id}_9876{n}_{lesson}-1.ipynb"),
        ("blackboard", "Problem_Set_{n}_{name}_attempt_2026-12-01-10-00-00_{lesson}.ipynb"),
        ("blackboard", "Week {n}_{name}_attempt_2026-12-01-10-00-00_{lesson}.ipynb"),
        ("brightspace", "{id}-55{n} - {name} - Dec 1, 2026 1000 AM/{lesson}.ipynb"),
        ("brightspace", "2026-12 - Week 3 - A/{id}-55{n} - {name} - Dec 1 - {lesson}.ipynb"),
    ],
)
@pytest.mark.parametrize("stored", [{}, {"learner": "Maria", "learner_id": "1"}], ids=["", "Maria"])
def test_by_is_obeyed_whatever_the_notebooks_say(hand_in, report, by, layout, stored):
    for name, number in [("Jose\u0301 Paz", 1001), ("李雷", 1002)]:
        for n in (3, 4):
            path = layout.format(name=name, id=number, n=n, lesson=LESSONS[n].stem)
            hand_in(path, cell(f"0{n}.1", "passed"), **stored)
    assert passes_of(report(by)[0]) == {"José Paz": 2, "李雷": 2}


@pytest.fixture
def hand_in_all(hand_in):
    """Each file passes an exercise of its own, in lesson 03 or, if it says so, 06.

    "x=Ana" stores a name, and "x=Ana#1" an id too.
    """

    def write(files):
        for number, entry in enumerate(files.split(", "), 1):
            path, _, learner = entry.partition("=")
            stored = dict(zip(["learner", "learner_id"], learner.split("#"), strict=False))
            passed = cell(f"{'06' if '06' in path else '03'}.{number}", "passed")
            hand_in(f"{path}.ipynb", passed, **stored if learner else {})

    return write


def passes_of(rows):
    return {name.lstrip("'"): int(row["Passed"]) for name, row in rows.items()}


SIX, WHEN = "06_build_an_assistant", "attempt_2026-12-01-10-00-00_03_tools"
MOODLE = "assignsubmission_file_"
# The files, their rows, and what the teacher is told of them.
TOLD = [
    ("x=Ana#1, x (1)=Bo#2, 06=Ana#1", {"Ana": 2, "Bo": 1}, ""),
    ("w1/a=Ana#1, w1/b=Bo#2, w2/a 06=Ana#1, w2/b 06=Bo#2", {"Ana": 2, "Bo": 2}, ""),
    ("x=Ana#1, y=Ana#1", {"Ana": 2}, "several copies of a lesson counts for: Ana."),
    ("a/x=Maria#1, b/x=Maria#2", {"Maria (1)": 1, "Maria (2)": 1}, "join them: Maria (1), Maria"),
    ("x=Maria#1, 06=maria#2", {"Maria (1)": 1, "maria (2)": 1}, "--by name would join"),
    ("x=Maria, 06=Maria#2", {"Maria": 1, "Maria (2)": 1}, "--by name would join"),
    ("x=Ana Pas#1, 06=Ana Paz#1", {"Ana Pas / Ana Paz": 2}, "joined in: Ana Pas / Ana Paz."),
    ("x=Ana, y=Bo, 06=ana", {"Ana": 2, "Bo": 1}, "joined by name alone in: Ana."),
    ("x=-#1, y=...#2", {"-": 1, "...": 1}, ""),
]
# The files, the layout that is right, and its rows.
ASKED = [
    ("Ana/03_tools, Bo/03_tools", "folder", {"Ana": 1, "Bo": 1}),
    ("03/03_tools, 06/06", "folder", {"03": 1, "06": 1}),
    ("Ana/03_tools, Bo_03_tools", "folder", {"Ana": 1, "Bo_03_tools.ipynb": 1}),
    ("A/Ana/03, A/Bo/06, B/Cy/03", "folder2", {"Ana": 1, "Bo": 1, "Cy": 1}),
    ("A/Li/03, A/Bo/03, B/Li/03", "folders", {"A/Li": 1, "A/Bo": 1, "B/Li": 1}),
    (f"week 1/Ana Paz_03_tools, week 2/ana_paz_{SIX}", "file", {"Ana Paz": 2}),
    ("Ana_03_tools, Bo_03_tools, 03_tools", "file", {"Ana": 1, "Bo": 1, "03_tools.ipynb": 1}),
    ("ana_03, ana_06, carla_v2", "file", {"ana": 2, "carla": 1}),
    ("student_03, student_04", "file", {"student_03": 1, "student_04": 1}),
    (f"Ana_03_tools_final, Ana_{SIX}, Bo_03_tools", "file-start", {"Ana": 2, "Bo": 1}),
    ("A/Li_03, A/Bo_03, B/Li_03", "path", {"A/Li": 1, "A/Bo": 1, "B/Li": 1}),
    ("homework, homework (1)", "each", {"homework.ipynb": 1, "homework (1).ipynb": 1}),
    (f"03_tools, {SIX}", "one", {"class": 2}),
    ("li_101_901_a, li_102_902_a", "canvas", {"li (101)": 1, "li (102)": 1}),
    (f"W3_kim_oak_{WHEN}, W3_kim_elm_{WHEN}", "blackboard", {"kim_oak": 1, "kim_elm": 1}),
    # Some or all of these store a learner.
    (f"Ana_03_tools=Ana#1, Ana_{SIX}", "file", {"Ana": 2}),
    ("x=Ana#1, y", "learner", {"Ana": 1, "y.ipynb": 1}),
    ("Maria G/x=Maria, Maria L/06=Maria", "folder", {"Maria G": 1, "Maria L": 1}),
    ("Ana/x=Ana#1, Bo/06=Ana#1", "folder", {"Ana": 1, "Bo": 1}),
    ("Ana/x=Ana#1, Bo/06=Ana#1, Bo/x=Bo#2", "folder", {"Ana": 1, "Bo": 2}),
    ("A/Ana/x=Ana#1, A/Bo/06=Ana#1, B/Cy/x=Cy#2", "folder2", {"Ana": 1, "Bo": 1, "Cy": 1}),
    ("week 1/x=Ana#1, week 2/06=Ana#1", "learner", {"Ana": 2}),
    ("x=Maria, x (1)=Maria", "each", {"x.ipynb": 1, "x (1).ipynb": 1}),
    ("ana_101_901_x=Ana#1, bo_102_902_06=Ana#1", "canvas", {"ana": 1, "bo": 1}),
    (f"Li_1_{MOODLE}/x=Li, Li_2_{MOODLE}/06=Li", "moodle", {"Li (1)": 1, "Li (2)": 1}),
]


@pytest.mark.parametrize(("files", "rows", "note"), TOLD, ids=[case[0] for case in TOLD])
def test_without_by_the_stored_learner_makes_the_rows(hand_in_all, report, files, rows, note):
    hand_in_all(files)
    found, output = report(by=None)
    notes = output.partition("\n\n")[0].partition("\n")[2]
    assert passes_of(found) == rows
    assert note in notes if note else not notes


@pytest.mark.parametrize(("files", "layout", "rows"), ASKED, ids=[case[0] for case in ASKED])
def test_a_doubt_is_put_to_the_teacher(tmp_path, hand_in_all, report, capsys, files, layout, rows):
    hand_in_all(files)
    assert main(["report", str(tmp_path / "class"), "--csv", str(tmp_path / "out.csv")]) == 1
    shown, question = capsys.readouterr()
    assert not shown
    assert not (tmp_path / "out.csv").exists()
    offer = question.partition(f"--by {layout} ")[2].splitlines()[1]
    assert offer.endswith(f": {', '.join(sorted(rows, key=str.casefold))}")
    assert passes_of(report(layout)[0]) == rows


def test_by_name_joins_a_learners_two_computers_and_says_so(hand_in_all, report):
    hand_in_all("x=Ana#1, 06=Ana#2, y=Bo#3")
    rows, output = report("name")
    assert passes_of(rows) == {"Ana": 2, "Bo": 1}
    assert "ids are joined in: Ana." in output


@pytest.mark.parametrize(("score", "passes"), [('progress("03")', 2), ("progress()", 3)])
def test_a_download_hands_in_its_learners_passes_and_nobody_elses(hand_in, report, score, passes):
    shared_score = {**cell("03.4", "passed"), "source": score}
    cells = [cell("03.1", "not yet"), cell("03.2", "passed"), shared_score]
    hand_in("x.ipynb", *cells, learner="Ana", passed=["03.1", "06.1", "03.=A1"])
    row = report(by=None)[0]["Ana"]
    assert [row[f"Exercise 03.{number}"] for number in (1, 2, 4)] == ["1", "1", ""]
    assert row["Passed"] == str(passes)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_class_in_one_of_the_manuals_layouts(hand_in, report, seed):
    pick = random.Random(seed)
    by, layout = [
        ("folder", "{name}/{lesson}"),
        ("folder", "{name}/notebooks/{lesson}"),
        ("file", "{name}_{lesson}"),
        ("file", "{lesson} - {name}"),
        ("file", "{lesson}/{name}"),
        ("moodle", "{name}_{id}_assignsubmission_file_/{lesson}"),
        ("blackboard", "Week 3_{name}_attempt_2026-12-01-10-00-00_{lesson}"),
        ("brightspace", "{id}-553 - {name} - Dec 1, 2026 1000 AM/{lesson}"),
    ][seed % 8]
    top = Path(pick.choice(["", "CS_101_2026_week3", "autumn/class A"]))
    everyone = ["Ana Paz", "Luis Paz", "kim_oak", "lee_oak", "李雷", "s3", "s04", "O'Neil-Roe"]
    expected = {name: pick.randint(1, 3) for name in pick.sample(everyone, pick.randint(2, 6))}
    for id, (name, count) in enumerate(expected.items(), 1001):
        for lesson in pick.sample(LESSONS[1:6], count):
            path = top / f"{layout.format(name=name, id=id, lesson=lesson.stem)}.ipynb"
            learner = pick.choice(["", *everyone])
            hand_in(path, cell(f"{lesson.stem[:2]}.1", "passed"), learner=learner)
    assert passes_of(report(by)[0]) == expected


def test_a_linked_folder_is_read_and_a_bad_link_is_named(tmp_path, hand_in, report):
    hand_in("Ana/03_tools.ipynb")
    hand_in("Bo/03_tools.ipynb").parent.rename(tmp_path / "elsewhere")
    for name, target in [("Bo", "elsewhere"), ("Cy", "gone"), ("Ana/up", "."), ("A", "class/Ana")]:
        link(tmp_path / "class" / name, tmp_path / target)
    rows, output = report()
    assert list(rows) == ["Ana", "Bo"]
    assert all(f"Skipped {name}: " in output for name in ("Cy", "Ana/up", "A"))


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
    rows, output = report("file")
    assert list(rows) == ["ana"]
    assert f"Skipped {name}: " in output


def test_names_stay_text(tmp_path, hand_in, report, capsys):
    for number, name in enumerate(["=1+1", "@cmd", "007", "a\x1b[2J\nb", "[red]c"]):
        hand_in(f"{number}.ipynb", learner=name)
    rows, output = report(by=None)
    assert set(rows) == {"'=1+1", "'@cmd", "'007", r"a\x1b[2J b", "'[red]c"}
    hand_in("no name.ipynb")
    assert main(["report", str(tmp_path / "class")]) == 1
    for text in (output, capsys.readouterr().err):
        assert "\x1b" not in text
        assert "[red]c" in text


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no control character in a name")
def test_a_control_character_in_a_path_stays_text(hand_in, report):
    hand_in("a\x1b[2J\nb/03_tools.ipynb")
    hand_in("c\x1b.ipynb").with_suffix(".zip").touch()
    rows, output = report()
    assert set(rows) == {r"a\x1b[2J b", r"c\x1b.ipynb"}
    assert "\x1b" not in output


def test_mistakes_get_one_line_and_lose_nothing(tmp_path, hand_in, capsys):
    folder = str(tmp_path / "class")
    assert main(["report", folder]) == main(["report", f"{folder}.zip"]) == 1
    work = hand_in("ana.ipynb", learner="Ana")
    assert main(["report", folder, "--csv", str(work)]) == 1
    assert main(["report", folder, "--by", "colour"]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 4
    assert "cells" in work.read_text()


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
        assert main(["report", str(tmp_path / "class"), "--by=folder", "--csv", str(path)]) == 1
        assert path.read_bytes() == theirs
        assert "Give --csv another name" in capsys.readouterr().err


def test_its_own_gradebook_is_brought_up_to_date_and_stays_private(tmp_path, hand_in, report):
    hand_in("ana/03_tools.ipynb")
    report()
    (tmp_path / "out.csv").chmod(0o600)
    hand_in("bo/03_tools.ipynb")
    assert list(report()[0]) == ["ana", "bo"]
    assert os.name != "posix" or (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600
