"""A pass is kept, whatever happens to the kernel or the file."""

import os
import sys

import pytest
from support.system import run

from helpers import CourseError
from helpers.replay.settings import Run
from helpers.teaching import check, passes, progress

RIGHT = {"a": "wrong shape", "b": "cut off", "c": "usable", "d": "wrong shape"}


@pytest.fixture
def board(course, capsys, monkeypatch):
    monkeypatch.setattr(passes, "_unsaved", set())

    def board(*lesson):
        capsys.readouterr()
        progress(*lesson)
        return capsys.readouterr().out

    return board


def test_a_pass_in_another_process_shows_here_and_outlives_a_wrong_answer(board, course):
    assert "0 of 4 passed" in board("04")
    assert not (course / "progress").exists()
    program = f"from helpers.teaching import check; check('04.2', {RIGHT})"
    code, output = run(sys.executable, "-c", program, cwd=course / "notebooks")
    assert code == 0, output
    assert "of 4" not in output, "the board is the page's only score"
    check("04.2", {**RIGHT, "a": "usable"})
    assert board("04") == "04.1 to do, 04.2 passed, 04.3 to do, 04.4 to do: 1 of 4 passed\n"
    assert board("04") in board()
    assert "01.1 to do" in board()
    assert "11.1 to do" in board()
    assert os.listdir(course / "progress") == ["v1-04.2.txt"]


def test_damage_loses_nothing_and_deleting_the_file_starts_again(board, course):
    check("04.2", RIGHT)
    (course / "progress/v1-04.2.txt").write_bytes(b"\xff\x00")
    (course / "progress/v2-04.1.txt").write_text("a later format")
    assert "1 of 4 passed" in board("04")
    (course / "progress/v1-04.2.txt").unlink()
    assert "0 of 4 passed" in board("04")


def test_a_pass_that_cannot_be_saved_says_so_and_still_counts(board, course, capsys):
    (course / "progress").write_text("a file is in the way")
    check("04.2", RIGHT)
    said = capsys.readouterr().out
    assert said.startswith("Exercise 04.2: passed")
    assert "could not be saved" in said
    assert "1 of 4 passed" in board("04")


def test_check_and_record_neither_read_nor_change_it(board, course, monkeypatch):
    passes.keep_pass("04.1")
    for name, value in Run("replay").environment().items():
        monkeypatch.setenv(name, value)
    check("04.2", RIGHT)
    assert board("04").startswith("04.1 to do, 04.2 passed")
    assert os.listdir(course / "progress") == ["v1-04.1.txt"]


def test_a_lesson_with_no_exercises_is_named(board):
    with pytest.raises(CourseError, match="such as '01'"):
        board(3)
