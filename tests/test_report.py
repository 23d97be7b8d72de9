import csv
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from hand_ins import worked_lesson
from support import LESSONS, ROOT, copy_course

from helpers.commands import report as command
from helpers.commands.main import main
from helpers.commands.report.reading import Reader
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
    def write(name, *cells, learner=None):
        path = tmp_path / "class" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        cells = cells or [cell("03.1", "passed")]
        metadata = {"course": {"learner": learner}} if learner else {}
        path.write_text(json.dumps({"cells": cells, "metadata": metadata}))
        return path

    (tmp_path / "class").mkdir()
    return write


@pytest.fixture
def report(tmp_path, capsys):
    def run(*options):
        words = ["report", str(tmp_path / "class"), "--csv", str(tmp_path / "out.csv"), *options]
        assert main(words) == 0, capsys.readouterr().err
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
    assert report()[0]["ana"]["Exercise 03.1"] == "0"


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
    assert row.pop("Passed") == "0" and len(row) >= 33 and set(row.values()) == {""}


def test_an_untouched_course_folder_has_tried_nothing(tmp_path, report):
    main(["init", str(tmp_path / "class/ana")])
    rows, output = report()
    assert_nothing_tried(rows["ana"])
    assert "Skipped" not in output


@pytest.mark.parametrize("inside", ["", "notebooks"])
def test_a_course_folder_is_one_learners(tmp_path, capsys, inside):
    copy_course(tmp_path / "Ana")
    shutil.copy(LESSONS[3], tmp_path / "Ana/notebooks/my 03_tools.ipynb")
    assert main(["report", str(tmp_path / "Ana" / inside)]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if " 0 of " in line]
    assert [row.split()[0] for row in rows] == ["Ana"]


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
        "Problem_Set_{n}_{name}_attempt_2026-12-01-10-00-00_{lesson}.ipynb",
        "week {n}/{name}/{lesson}.ipynb",
        "{name}/set {n}/{lesson}.ipynb",
        "{name}_notebooks-es_{lesson}.ipynb",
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


@pytest.fixture
def hand_in_all(hand_in):
    """Each file passes an exercise of its own. "x=Ana" stores a name, and a 06 means lesson 06."""

    def write(files):
        for number, entry in enumerate(files.split(", "), 1):
            path, _, learner = entry.partition("=")
            passed = cell(f"{'06' if '06' in path else '03'}.{number}", "passed")
            hand_in(f"{path}.ipynb", passed, learner=learner)

    return write


def passes_of(rows):
    return {name.lstrip("'"): int(row["Passed"]) for name, row in rows.items()}


SIX, WHEN = "06_build_an_assistant", "attempt_2026-12-01-10-00-00_03_tools"
MOODLE = "assignsubmission_file_"
CLEAR = {
    "notebooks_03_tools, notebooks_03_tools (1)": {
        "notebooks_03_tools.ipynb": 1,
        "notebooks_03_tools (1).ipynb": 1,
    },
    "Ana_03_tools, Bo_03_tools, 03_tools": {"Ana": 1, "Bo": 1, "03_tools.ipynb": 1},
    "CS_101_2026_w3/Kim Oak/03_tools, CS_101_2026_w3/Lee Elm/06": {"Kim Oak": 1, "Lee Elm": 1},
    "CS_101_2026_kim_03, CS_101_2026_lee_03": {"CS_101_2026_kim": 1, "CS_101_2026_lee": 1},
    f"W3_kim_oak_{WHEN}, W3_lee_oak_{WHEN}": {"kim_oak": 1, "lee_oak": 1},
    f"W3_kim_oak_{WHEN}, W3_kim_elm_{WHEN}": {"kim_oak": 1, "kim_elm": 1},
    f"class A/Ana_03_tools, class A/Ben_{SIX}": {"Ana": 1, "Ben": 1},
    "Ana/first try, Ana/final, Bo/03_tools": {"Ana": 2, "Bo": 1},
    "Ana/draft_03_tools, Ana/final_03_tools, Bo/03_tools": {"Ana": 2, "Bo": 1},
    f"Ana/Ana_03_tools, Ana/{SIX}, Bo/Bo_03_tools": {"Ana": 2, "Bo": 1},
    f"Ana/hw_03_tools, Ana/final_{SIX}, Bo/hw_03_tools": {"Ana": 2, "Bo": 1},
    "w1/Ana/03, w2/Bo/06": {"w1/Ana": 1, "w2/Bo": 1},
    "Ana/mine, Ana/06 too, Bo/work": {"Ana": 2, "Bo": 1},
    "Ana/03_tools, Ana/old/03_tools, Bo/03_tools": {"Ana": 2, "Bo": 1},
    f"s1/ps1/03_tools, s1/ps2/{SIX}, s2/ps1/03_tools": {"s1": 2, "s2": 1},
    "03/Bo, 06/Bo": {"Bo": 2},
    "03/03_tools, 04/03_tools": {"03": 1, "04": 1},
    "ana_03, ana_06, ben_03, ben_06, carla_v2": {"ana": 2, "ben": 2, "carla": 1},
    "student_03, student_04": {"student_03": 1, "student_04": 1},
    f"Ana Paz_03_tools, ana paz_{SIX}, Ana_Paz_03": {"Ana Paz": 3},
    "li_101_901_a, li_102_902_a": {"li (101)": 1, "li (102)": 1},
    "a/li/03_tools, b/li/03_tools": {"a/li": 1, "b/li": 1},
    # Notebooks that carry a name, alone and among others.
    "x=Ana, x (1)=Bo, deep/down/06=ana": {"Ana": 2, "Bo": 1},
    f"Ana Paz_03_tools=Ana Paz, ana_paz_{SIX}, Bo_03_tools": {"Ana Paz": 2, "Bo": 1},
    f"x=Cy, Ana/x=Ana Paz, Ana/{SIX}, Bo/03_tools": {"Ana Paz": 2, "Bo": 1, "Cy": 1},
    "web/x=Cy, web/y=Di, lab/Ana/03, lab/Bo/03": {"Cy": 1, "Di": 1, "lab/Ana": 1, "lab/Bo": 1},
    "web/x=Cy, lab/Ana_03_tools, lab/Bo_03_tools": {"Cy": 1, "Ana": 1, "Bo": 1},
    "in/x=Ana, in/y=Bo, in/03_tools": {"Ana": 1, "Bo": 1, "in/03_tools.ipynb": 1},
    "s1/x=Li, s2/x=Li": {"Li (s1)": 1, "Li (s2)": 1},
    f"Li_1_{MOODLE}/x=Li, Li_2_{MOODLE}/06=Li": {"Li (1)": 1, "Li (2)": 1},
    "pazana_101_901_x=Ana Paz, pazana_101_902_06, bo_102_903_x": {"Ana Paz": 2, "bo": 1},
}
UNCLEAR = [
    ("A/Ana_03_tools, A/Ben_03_tools, B/Cy_03_tools", "file", {"Ana": 1, "Ben": 1, "Cy": 1}),
    ("Ana/first try, Ana/final, Bo/mine", "folder", {"Ana": 2, "Bo": 1}),
    ("A/Ana, A/Ben 06 b", "file", {"Ana": 1, "Ben b": 1}),
    ("A/Ana/03, A/Bo/06, B/Cy/03", "folder2", {"Ana": 1, "Bo": 1, "Cy": 1}),
    ("A/Li/03, A/Bo/03, B/Li/03", "folders", {"A/Li": 1, "A/Bo": 1, "B/Li": 1}),
    ("A/Li_03, A/Bo_03, B/Li_03", "path", {"A/Li": 1, "A/Bo": 1, "B/Li": 1}),
    (f"Ana_03_tools_final, Ana_{SIX}, Bo_03_tools", "file-start", {"Ana": 2, "Bo": 1}),
    ("Ana/hw_2026_1201_a, Bo/hw_2026_1202_a", "folders", {"Ana": 1, "Bo": 1}),
    ("homework, homework (1)", "each", {"homework.ipynb": 1, "homework (1).ipynb": 1}),
    (f"03_tools, {SIX}", "one", {"class": 2}),
    ("Ana/03_tools, Bo_03_tools", "folder", {"Ana": 1, "Bo_03_tools.ipynb": 1}),
    ("li_101_901_a, li_101_902_06, answers", "canvas", {"li": 2, "answers.ipynb": 1}),
]


@pytest.mark.parametrize("files", CLEAR)
def test_one_row_for_each_person(hand_in_all, report, files):
    hand_in_all(files)
    rows, output = report()
    assert passes_of(rows) == CLEAR[files]
    assert output.startswith("Notebooks that carry" if "=" in files else "Layout: ")


@pytest.mark.parametrize(("files", "layout", "rows"), UNCLEAR, ids=[case[0] for case in UNCLEAR])
def test_a_doubt_is_put_to_the_teacher(tmp_path, hand_in_all, report, capsys, files, layout, rows):
    hand_in_all(files)
    assert main(["report", str(tmp_path / "class"), "--csv", str(tmp_path / "out.csv")]) == 1
    shown, question = capsys.readouterr()
    assert not shown and not (tmp_path / "out.csv").exists()
    assert question.count("--by") > 1 and f"--by {layout} " in question
    assert ", ".join(sorted(rows)) in question
    assert passes_of(report("--by", layout)[0]) == rows


@pytest.mark.parametrize("seed", range(30))
def test_a_random_class_in_one_of_the_manuals_layouts(hand_in, report, seed):
    pick = random.Random(seed)
    layout = [
        "{name}/{lesson}",
        "{name}/notebooks/{lesson}",
        "{name}_{lesson}",
        "{lesson} - {name}",
        "{lesson}/{name}",
        "{name}_{id}_assignsubmission_file_/{lesson}",
        "Week 3_{name}_attempt_2026-12-01-10-00-00_{lesson}",
        "{id}-553 - {name} - Dec 1, 2026 1000 AM/{lesson}",
    ][seed % 8]
    top = Path(pick.choice(["", "CS_101_2026_week3", "autumn/class A"]))
    everyone = ["Ana Paz", "Luis Paz", "kim_oak", "lee_oak", "李雷", "s3", "s04", "O'Neil-Roe"]
    expected = {name: pick.randint(1, 3) for name in pick.sample(everyone, pick.randint(2, 6))}
    for id, (name, count) in enumerate(expected.items(), 1001):
        for lesson in pick.sample(LESSONS[1:6], count):
            path = top / f"{layout.format(name=name, id=id, lesson=lesson.stem)}.ipynb"
            learner = name if pick.random() < 0.3 else None
            hand_in(path, cell(f"{lesson.stem[:2]}.1", "passed"), learner=learner)
    assert passes_of(report()[0]) == expected


@pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
def test_a_linked_folder_is_read_and_a_bad_link_is_named(tmp_path, hand_in, report):
    hand_in("Ana/03_tools.ipynb")
    hand_in("Bo/03_tools.ipynb").parent.rename(tmp_path / "elsewhere")
    for name, target in [("Bo", "elsewhere"), ("Cy", "gone"), ("Ana/up", "."), ("A", "class/Ana")]:
        (tmp_path / "class" / name).symlink_to(tmp_path / target)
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
    rows, output = report()
    assert list(rows) == ["ana"] and f"Skipped {name}: " in output


def test_names_stay_text(hand_in, report):
    for name in ("=1+1", "@cmd", "007", "a\x1b[2J\nb", "[red]c"):
        hand_in(f"{name}/03_tools.ipynb")
    hand_in("x.ipynb", learner="+SUM(A1)\x1b[2J")
    rows, output = report()
    assert rows.pop(r"'+SUM(A1)\x1b[2J")
    assert set(rows) == {"'=1+1", "'@cmd", "'007", r"a\x1b[2J b", "'[red]c"}
    assert "\x1b" not in output and "[red]c" in output


def test_mistakes_get_one_line_and_lose_nothing(tmp_path, hand_in, capsys):
    folder = str(tmp_path / "class")
    assert main(["report", folder]) == main(["report", f"{folder}.zip"]) == 1
    work = hand_in("ana.ipynb")
    assert main(["report", folder, "--csv", str(work)]) == 1
    assert main(["report", folder, "--by", "colour"]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 4 and "cells" in work.read_text()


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
