import os

import pytest
from support.system import link

from toolcalling.files import write_whole


@pytest.mark.skipif(os.name != "posix", reason="Windows has no file modes")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o755])
def test_a_file_that_is_replaced_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "grades.csv").write_text("old")
    path.chmod(mode)
    write_whole(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_a_new_file_has_the_usual_mode(tmp_path):
    write_whole(tmp_path / "ours", "")
    (tmp_path / "usual").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_link_is_written_through(tmp_path):
    (real := tmp_path / "shared/grades.csv").parent.mkdir()
    real.write_text("old")
    link(path := tmp_path / "grades.csv", real.relative_to(tmp_path))
    write_whole(path, "new")
    assert path.is_symlink()
    assert real.read_text() == "new"
