import re

from helpers.teaching.prompts import where_it_lands

TOOLS = [{"type": "function", "function": {"name": "gin", "description": "Pours <b>."}}]
MESSAGES = [{"role": "system", "content": "Sell gin."}, {"role": "user", "content": "gin"}]
PROMPT = '<s>Sell gin.\n\n{"name": "gin", "description": "Pours <b>."}\n<u>gin</u>'


def tabs(view):
    return dict(re.findall(r"(?ms)^\[([\w ]+)\]\n(.*?)(?=^\[|\Z)", view.text))


def test_a_word_that_comes_three_times_is_highlighted_in_its_own_place():
    shown = tabs(where_it_lands(MESSAGES, TOOLS, PROMPT))
    assert "<s>«Sell gin.»" in shown["System message"]
    assert '{"name": «"gin"», ' in shown["Tool names"]
    assert shown["Question"].endswith("):\n<u>«gin»</u>\n")
    assert shown["Added by the template"].endswith("«<u>»gin«</u>»")


def test_a_part_that_the_template_dropped_is_not_highlighted():
    shown = tabs(where_it_lands(MESSAGES, TOOLS, "Sell gin.\ngin"))
    assert shown["Tool names"].endswith("):\n")
    assert shown["Question"].endswith("«gin»\n")


def test_the_prompt_stays_text():
    html = where_it_lands(MESSAGES, TOOLS, PROMPT).html
    assert "Pours &lt;b&gt;." in html
    assert "Pours <b>" not in html
    assert "<u>" not in html
