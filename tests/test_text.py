import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import KEY

from toolcalling.text import Hider, fold, hide


@pytest.mark.parametrize("word", ["anything", "not-needed", "lm-studio", "placeholder", "none"])
def test_a_placeholder_is_no_secret(word):
    assert hide(f"Is there {word} else?", word) == f"Is there {word} else?"


@pytest.mark.parametrize("key", [KEY, "hunter2x", "A-CLASS-PASSWORD"])
def test_a_key_is_hidden(key):
    assert hide(f"It is {key}.", None, key) == "It is [hidden]."


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from([KEY, KEY[:5], KEY[5:], KEY[:-1], KEY[-1], "s", " "])))
def test_text_in_pieces_is_hidden_as_it_is_whole(pieces):
    hider = Hider(KEY)
    assert "".join(map(hider.add, pieces)) + hider.rest() == hide("".join(pieces), KEY)


def test_typography_does_not_count():
    assert fold(" VIÑA  d’Or – “Seco”") == 'vina d\'or - "seco"'
