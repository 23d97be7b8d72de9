"""Which server gets which key. The course's tests try more files, through its own settings."""

from pathlib import Path

import pytest
from support.chat_wire import KEY

from toolcalling import CourseError
from toolcalling.live.settings import OPENAI_URL, load_model_settings

CLASS, MINE = "http://127.0.0.1:9/class", "http://127.0.0.1:9/mine"


def test_the_addresss_old_name_in_the_shell_stops_the_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://localhost:8080/v1")
    with pytest.raises(CourseError, match="OPENAI_API_BASE in the environment"):
        load_model_settings(Path.cwd())


def test_openais_own_address_in_dotenv_takes_the_shells_key(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={OPENAI_URL}/")
    assert load_model_settings(Path.cwd()).api_key == KEY


def test_the_shells_headers_belong_to_the_shells_server(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-mine")
    monkeypatch.delenv("OPENAI_PROJECT_ID", raising=False)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"api-key: {KEY}\nAuthorization: Bearer {KEY}")
    assert load_model_settings(Path.cwd()).withheld_headers == ()
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={CLASS}")
    assert load_model_settings(Path.cwd()).withheld_headers == (
        "OpenAI-Organization",
        "api-key",
        "Authorization",
    )


def test_variables_are_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("CLASS_TOKEN", KEY)
    (tmp_path / ".env").write_text(
        'port=9\nNOTE="two\nlines"\nOTHER=${NOT_SET}\nOPENAI_BASE_URL=http://127.0.0.1:${port}/class\n'
        "OPENAI_API_KEY=${CLASS_TOKEN}\nOPENAI_MODEL=${NOT_SET:-small}"
    )
    found = load_model_settings(Path.cwd())
    assert (found.api_key, found.base_url, found.model, found.warnings) == (KEY, CLASS, "small", ())


@pytest.mark.parametrize(
    "lines",
    [
        "OPENAI_API_KEY=${OPENAI_API_KEY}",
        "OPENAI_API_KEY=${OPENAI_API_KEY:-none}",
        "TOKEN=${OPENAI_API_KEY}\nOPENAI_API_KEY=${TOKEN}",
    ],
)
def test_dotenv_cannot_borrow_the_shells_key_for_its_own_server(tmp_path, monkeypatch, lines):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={CLASS}\n{lines}")
    assert load_model_settings(Path.cwd()).api_key is None
