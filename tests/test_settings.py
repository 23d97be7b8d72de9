import os
import sys

import pytest
from support import KEY, run

from helpers import CourseError, connect
from helpers.connection.settings import DEFAULT_MODEL, OPENAI_URL, OWN_MODEL, load_settings


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffOPENAI_API_KEY={KEY}\r\nCOURSE_MODE=live\r\n",
        f"export OPENAI_API_KEY='{KEY}'\nexport COURSE_MODE=\"live\"",
        f'OPENAI_API_KEY="{KEY} "\nCOURSE_MODE = Live  # at last\nOPENAI_BASE_URL=\nOPENAI_MODEL=',
        f"OPENAI_API_KEY={KEY} \nCOURSE_MODE=live\nOPENAI_API_KEY=\n",
    ],
)
def test_a_dotenv_as_people_save_it(course, text):
    (course / ".env").write_bytes(text.encode())
    settings = load_settings()
    assert (settings.mode, settings.api_key) == ("live", KEY)
    assert (settings.base_url, settings.model) == (OPENAI_URL, DEFAULT_MODEL)
    assert KEY not in repr(settings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"OPENAI_API_KEY={KEY}".encode("utf-16"), "UTF-16"),
        (f"OPENAI_API_KEY={KEY}".encode("utf-16-le"), "UTF-16"),
        (f"OPENAI_API_KEY=“{KEY}”".encode(), "curly quotes"),
        (f"OPENAI_API_KEY={KEY}\u200b".encode(), "invisible character"),
        (b"COURSE_MODE=lvie", "'lvie', but must be replay, explore or live"),
        (f"COURSE_MODE={KEY}".encode(), "must be replay, explore or live"),
        (f"OPENAI_MODEL={KEY}".encode(), "looks like a key"),
        (f"# mine\n\n{KEY}".encode(), "Line 3 of .env"),
        (f'OPENAI_API_KEY="{KEY}'.encode(), "unclosed quote"),
        (b"OPENAI_BASE_URL=localhost:11434", "must be an address"),
        (b"COURSE_TIMEOUT=0", "above 0"),
    ],
)
def test_a_bad_dotenv_names_the_cause_and_never_the_key(course, content, cause):
    (course / ".env").write_bytes(content)
    with pytest.raises(CourseError, match=cause) as caught:
        connect("03_tools")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("mode", ["live", "explore"])
@pytest.mark.parametrize(
    "line",
    [
        "OPENAI_API_BASE=http://localhost:8080/v1",
        '$env:OPENAI_BASE_URL="http://localhost:8080/v1"',
        "set OPENAI_BASE_URL=http://localhost:8080/v1",
        "OPENAI_BASE_URL: http://localhost:8080/v1",
        "OPENAI_BASEURL=http://localhost:8080/v1",
        "OPNEAI_BASE_URL=http://localhost:8080/v1",
        "base_url=http://localhost:8080/v1",
        "AZURE_OPENAI_ENDPOINT=https://mine.invalid",
    ],
)
def test_an_address_under_another_name_stops_the_key_going_to_openai(course, line, mode):
    (course / ".env").write_text(f"COURSE_MODE={mode}\nOPENAI_API_KEY={KEY}\n{line}")
    with pytest.raises(CourseError, match="Line 3 of .env"):
        load_settings()


def test_so_does_the_old_name_in_the_shell(monkeypatch):
    monkeypatch.setenv("OPENAI_API_BASE", "http://localhost:8080/v1")
    with pytest.raises(CourseError, match="OPENAI_API_BASE in the environment"):
        load_settings(mode="live")


def test_a_stray_line_that_endangers_nothing_is_at_most_a_warning(course):
    (course / ".env").write_text("COURSE_MOD=live\nDATABASE_URL=x\nOPENAI_API_BASE=x\nMY_KEY=x")
    first, second = load_settings().warnings
    assert "Line 1 of .env (COURSE_MOD)" in first and "COURSE_MODE=" in first
    assert "Line 3" in second
    (course / ".env").write_text("OPENAI_API_BASE=x\nOPENAI_BASE_URL=http://localhost:8080/v1")
    assert load_settings(mode="live").warnings == ()


def test_the_courses_own_model_leaves_only_the_weather_to_dotenv(course, monkeypatch):
    (course / ".env").write_text(f"OPENAI_MODEL=a\nCOURSE_BASE_MODEL=b\nOPENWEATHER_API_KEY={KEY}")
    monkeypatch.setenv(OWN_MODEL, "1")
    monkeypatch.setenv("OPENAI_MODEL", "ours")
    found = load_settings()
    assert (found.model, found.base_model, found.warnings) == ("ours", None, ())
    assert found.openweather_key == KEY


def test_a_key_alone_does_not_go_live(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    lesson = connect("03_tools")
    assert not lesson.live
    assert lesson.client.api_key != KEY


def test_a_conflict_and_its_winner_are_named(course, monkeypatch, capsys):
    (course / ".env").write_text("OPENAI_API_KEY=sk-the-new-one-0123456789")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    connect("03_tools")
    banner = capsys.readouterr().out
    assert "OPENAI_API_KEY differs" in banner and "the environment wins" in banner
    assert "sk-" not in banner
    assert load_settings().api_key == KEY


def test_an_edit_takes_effect_at_the_next_connect(course):
    for model in ("first", "second"):
        text = f"COURSE_MODE=live\nOPENAI_BASE_URL=http://127.0.0.1:9/v1\nOPENAI_MODEL={model}"
        (course / ".env").write_text(text)
        assert connect("03_tools").model == model
    (course / ".env").unlink()
    assert not connect("03_tools").live


def test_live_with_nothing_to_talk_to_says_so(monkeypatch):
    monkeypatch.setenv("COURSE_MODE", "live")
    with pytest.raises(CourseError, match="needs OPENAI_API_KEY"):
        connect("03_tools")


@pytest.mark.heavy
@pytest.mark.parametrize("folder", [".", "notebooks"])
def test_any_working_folder_a_path_with_spaces_and_an_ascii_locale(course, folder):
    (course / ".env").write_text("# año\nOPENAI_MODEL=mine", "utf-8")
    script = (
        "from helpers import connect, liquor; connect('03_tools');"
        "from helpers.connection.settings import load_settings;"
        "print(ascii(liquor.get_products('pudu')['items'][0]['name']),"
        "load_settings().model)"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code, output = run(
        sys.executable, "-c", script, cwd=course / folder, env=os.environ | ascii_only
    )
    assert code == 0, output
    assert r"'Pud\xfa Dormil\xf3n Stout' mine" in output
