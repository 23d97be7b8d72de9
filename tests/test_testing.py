"""`helpers.testing`, and its page in the manual."""

from support.course import ROOT

from helpers.teaching.pytest_runs import run_pytest


def test_the_manuals_fake_model_example_passes(tmp_path):
    manual = (ROOT / "docs/testing.md").read_text("utf-8")
    (project := tmp_path / "their_project").mkdir()
    (project / "__init__.py").touch()
    (project / "test_app.py").write_text(manual.split("```python\n")[1].split("```")[0], "utf-8")
    assert run_pytest(project).text == "pytest: passed"
