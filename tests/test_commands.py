import shutil

import pytest
from support import ROOT

from helpers.commands import fresh
from helpers.commands.main import main


def test_fresh_makes_clean_copies_and_touches_no_work(course):
    mine = course / "notebooks/03_tools.ipynb"
    clean = mine.read_bytes()
    fresh.keep_originals()
    mine.write_text("my work")
    fresh.keep_originals()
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
