import errno
import shutil
from pathlib import Path

import pytest
from support.course import ROOT

from helpers.commands.learner import init
from helpers.commands.main import main
from helpers.commands.shared import originals

LESSON = "notebooks/03_tools.ipynb"


def test_fresh_makes_clean_copies_and_touches_no_work(course):
    mine = course / "notebooks/03_tools.ipynb"
    clean = mine.read_bytes()
    originals.keep_originals(course)
    mine.write_text("my work")
    originals.keep_originals(course)
    assert main(["fresh", "3"]) == 0
    first = course / "notebooks/03_tools.fresh.ipynb"
    assert first.read_bytes() == clean
    first.write_text("more work")
    assert main(["fresh", "03_tools"]) == 0
    assert (course / "notebooks/03_tools.fresh1.ipynb").read_bytes() == clean
    assert (mine.read_text(), first.read_text()) == ("my work", "more work")


def test_init_never_overwrites(tmp_path):
    main(["init", str(tmp_path)])
    (tmp_path / "data/liquors.json").write_text("mine")
    shutil.rmtree(tmp_path / "notebooks/figures")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "data/liquors.json").read_text() == "mine"
    assert len(list(tmp_path.glob("notebooks/figures/*"))) == len(
        list(ROOT.glob("notebooks/figures/*"))
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [(["check", "42"], "no lesson '42'"), (["site", "data"], "holds other files")],
)
def test_a_mistake_gets_one_line(capsys, words, message):
    assert main(words) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("duplicate", ["03_tools-Copy1", "03_tools copy", "03_a"])
def test_fresh_is_not_misled_by_a_duplicate(course, duplicate):
    (course / f"notebooks/{duplicate}.ipynb").write_text("my work")
    originals.keep_originals(course)
    assert main(["fresh", "3"]) == 0
    assert (course / "notebooks/03_tools.fresh.ipynb").read_bytes() == (ROOT / LESSON).read_bytes()


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def fill_the_disk(monkeypatch, room):
    write = Path.write_bytes

    def write_what_fits(path, content):
        nonlocal room
        write(path, content[:room])
        if (room := room - len(content)) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_what_fits)


def test_init_on_a_full_disk_leaves_only_whole_files_and_can_go_on(tmp_path, monkeypatch, capsys):
    main(["init", str(tmp_path / "roomy")])
    whole = files_in(tmp_path / "roomy")
    with monkeypatch.context() as patch:
        fill_the_disk(patch, room=100_000)
        assert main(["init", str(tmp_path / "tight")]) == 1
    assert "No space left" in capsys.readouterr().err
    assert files_in(tmp_path / "tight").items() < whole.items()
    assert main(["init", str(tmp_path / "tight")]) == 0
    assert files_in(tmp_path / "tight") == whole


def test_fresh_on_a_full_disk_leaves_nothing(course, monkeypatch, capsys):
    before = files_in(course)
    fill_the_disk(monkeypatch, room=100)
    assert main(["fresh", "3"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert files_in(course) == before


def test_init_copies_whatever_a_lesson_keeps_beside_it_but_no_scratch(
    course, tmp_path, monkeypatch
):
    wanted = ["data/shop/orders.csv", "notebooks/server.py", ".env.example"]
    unwanted = ["notebooks/.ipynb_checkpoints/a.ipynb", "notebooks/Untitled.ipynb", ".env"]
    for name in wanted + unwanted:
        (course / name).parent.mkdir(exist_ok=True)
        (course / name).touch()
    monkeypatch.setattr(init, "SHIPPED", course)
    main(["init", str(tmp_path / "new")])
    assert [name for name in wanted + unwanted if (tmp_path / "new" / name).exists()] == wanted
