import pytest

from helpers.commands.shared.keys import Keys


@pytest.mark.parametrize("name", ["appid", "key", "DB_PASS", "NEXTAUTH_SECRET", "PAGERDUTY_TOKEN"])
def test_a_setting_that_is_named_like_a_secret_is_hidden(name, monkeypatch, tmp_path):
    monkeypatch.setenv(name, "hunter2hunter2")
    assert Keys(tmp_path).hide("It is hunter2hunter2.") == "It is [hidden]."
