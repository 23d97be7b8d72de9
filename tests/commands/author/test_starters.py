from nbformat.v4 import new_code_cell, new_notebook, new_output

from helpers.commands.author.starters import as_starters, passed_exercises
from helpers.teaching.marks import PASSED, as_metadata


def test_a_cells_exercise_is_the_one_that_it_checks_and_not_one_that_it_mentions():
    verdict = new_output("display_data", {}, metadata=as_metadata(PASSED, ["03.2"]))
    source = '# Like check("03.1", f) above\ng = 1\ncheck(\n    "03.2", g)'
    notebook = new_notebook(cells=[new_code_cell(source, outputs=[verdict])])
    assert passed_exercises(notebook) == ["03.2"]
    [starter] = as_starters(notebook, None).cells
    assert starter.source == '# Write your answer here.\n\ncheck(\n    "03.2", g)'
