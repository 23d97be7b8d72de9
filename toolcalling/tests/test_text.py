import pytest
from support.chat_wire import KEY

from toolcalling.secrets import hide, redact
from toolcalling.text import fold


@pytest.mark.parametrize("word", ["anything", "not-needed", "lm-studio", "placeholder", "none"])
def test_a_placeholder_is_no_secret(word):
    assert hide(f"Is there {word} else?", word) == f"Is there {word} else?"


@pytest.mark.parametrize("key", [KEY, "hunter2x", "A-CLASS-PASSWORD"])
def test_a_key_is_hidden(key):
    assert hide(f"It is {key}.", None, key) == "It is [hidden]."


def test_typography_does_not_count():
    assert fold(" VIÑA  d’Or – “Seco”") == 'vina d\'or - "seco"'


@pytest.mark.parametrize("name", ["appid", "key", "DB_PASS", "NEXTAUTH_SECRET", "PAGERDUTY_TOKEN"])
def test_a_secrets_name_is_one_in_an_error(name):
    assert redact(f'"/?q=1&{name}=hunter2"') == f'"/?q=1&{name}=[hidden]"'
