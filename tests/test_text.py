import pytest
from support import KEY

from toolcalling.text import fold, hide


@pytest.mark.parametrize("word", ["anything", "not-needed", "lm-studio", "placeholder", "none"])
def test_a_placeholder_is_no_secret(word):
    assert hide(f"Is there {word} else?", word) == f"Is there {word} else?"


@pytest.mark.parametrize("key", [KEY, "hunter2x", "A-CLASS-PASSWORD"])
def test_a_key_is_hidden(key):
    assert hide(f"It is {key}.", None, key) == "It is [hidden]."


def test_typography_does_not_count():
    assert fold(" VIÑA  d’Or – “Seco”") == 'vina d\'or - "seco"'
