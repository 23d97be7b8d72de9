import os
import sys
from itertools import product
from pathlib import Path

import pytest
from support.chat_wire import KEY
from support.system import run

from helpers import CourseError, connect
from helpers.commands import classroom
from helpers.replay.settings import OWN_MODEL, load_settings
from toolcalling.live.settings import DEFAULT_MODEL, OPENAI_URL, load_model_settings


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
        (f"OPENAI_API_KEY={KEY}\n# año".encode("cp1252"), "Line 2 .* not UTF-8.*Windows-1252"),
        (b"OPENAI_API_KEY=$CLASS_TOKEN", "only as \\${NAME}"),
        (b"OPENAI_API_KEY=%CLASS_TOKEN%", "only as \\${NAME}"),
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


def test_a_stray_line_that_endangers_nothing_is_at_most_a_warning(course):
    (course / ".env").write_text("COURSE_MOD=live\nDATABASE_URL=x\nOPENAI_API_BASE=x\nMY_KEY=x")
    first, second = load_settings().warnings
    assert "Line 1 of .env (COURSE_MOD)" in first
    assert "COURSE_MODE=" in first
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
    assert "OPENAI_API_KEY differs" in banner
    assert "the environment wins" in banner
    assert "restart the kernel" in banner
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
        "from helpers.replay.settings import load_settings;"
        "print(ascii(liquor.get_products('pudu')['items'][0]['name']),"
        "load_settings().model)"
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code, output = run(
        sys.executable, "-c", script, cwd=course / folder, env=os.environ | ascii_only
    )
    assert code == 0, output
    assert r"'Pud\xfa Dormil\xf3n Stout' mine" in output


CLASS, MINE = "http://127.0.0.1:9/class", "http://127.0.0.1:9/mine"
PAIRS = [("OPENAI_API_KEY", "OPENAI_BASE_URL"), ("OPENWEATHER_API_KEY", "COURSE_WEATHER_URL")]


@pytest.mark.parametrize(("key", "address"), PAIRS)
def test_a_key_goes_only_to_the_address_beside_it(course, monkeypatch, key, address):
    addresses = ["", CLASS, MINE]
    for shell_key, shell_url, file_key, file_url in product(
        ["", "shell-key"], addresses, ["", "file-key"], addresses
    ):
        monkeypatch.setenv(key, shell_key)
        monkeypatch.setenv(address, shell_url)
        (course / ".env").write_text(f"{key}={file_key}\n{address}={file_url and file_url + '/'}")
        found = load_settings()
        url = shell_url or file_url
        sent = found.api_key if key == "OPENAI_API_KEY" else found.openweather_key
        assert (found.base_url if key == "OPENAI_API_KEY" else found.weather_url) == (
            url or (OPENAI_URL if key == "OPENAI_API_KEY" else None)
        )
        owners = {file_url: file_key} | ({shell_url: shell_key} if shell_key else {})
        assert sent == (owners.get(url) or None)
        if (shell_key or file_key) and not sent:
            assert any(f"{key} in" in line and "not sent" in line for line in found.warnings)


@pytest.fixture
def vs_code(course, monkeypatch):
    """Start a kernel as VS Code does, with .env laid over the shell. Then edit .env."""

    def start(shell, dotenv, edited):
        for name, value in {"VSCODE_CWD": "/", **shell, **dotenv}.items():
            monkeypatch.setenv(name, value)
        (course / ".env").write_text("\n".join(map("=".join, edited.items())))

    return start


@pytest.mark.parametrize(
    "load", [load_settings, lambda: load_model_settings(Path.cwd())], ids=["course", "library"]
)
def test_in_vs_code_an_edit_applies(vs_code, load):
    before = {"OPENAI_BASE_URL": CLASS, "OPENAI_API_KEY": "old", "OPENAI_MODEL": "small"}
    vs_code({}, before, before)
    assert load().warnings == ()
    vs_code({}, before, {"OPENAI_BASE_URL": MINE, "OPENAI_API_KEY": "new", "OPENAI_MODEL": "big"})
    assert (load().base_url, load().api_key, load().model) == (MINE, "new", "big")
    assert "unset" not in str(load().warnings)


def test_in_vs_code_a_line_that_was_taken_out_needs_a_restart(vs_code):
    vs_code({}, {"COURSE_MODE": "explore"}, {})
    [warning] = load_settings().warnings
    assert "COURSE_MODE" in warning
    assert "restart the kernel" in warning


@pytest.mark.parametrize(("key", "address"), PAIRS)
def test_in_vs_code_a_key_still_goes_only_to_the_address_beside_it(
    vs_code, monkeypatch, key, address
):
    public = OPENAI_URL if key == "OPENAI_API_KEY" else None
    urls = [None, CLASS, MINE]

    def places(its_key):
        return [
            {name: value for name, value in {key: each, address: url}.items() if value}
            for each, url in product([None, its_key], urls)
        ]

    for shell, dotenv, edited in product(places("shell-key"), places("old-key"), places("new-key")):
        monkeypatch.delenv(key, raising=False)
        monkeypatch.delenv(address, raising=False)
        vs_code(shell, dotenv, edited)
        found = load_settings()
        sent, url = (
            (found.api_key, found.base_url)
            if public
            else (found.openweather_key, found.weather_url)
        )
        allowed = [
            (place.get(key), place.get(address, public)) for place in (shell, dotenv, edited)
        ]
        assert not sent or (sent, url) in allowed, (shell, dotenv, edited)
        if key in edited and (address in edited or address not in shell | dotenv):
            assert sent == "new-key"


def test_in_vs_code_the_shells_key_does_not_reach_a_deleted_files_address(vs_code, course):
    vs_code({"OPENAI_API_KEY": KEY}, {"OPENAI_BASE_URL": CLASS}, {})
    (course / ".env").unlink()
    found = load_settings()
    assert found.api_key is None
    assert any("not sent" in warning for warning in found.warnings)


def test_in_vs_code_the_shells_key_still_reaches_openai(vs_code):
    for dotenv in ({"COURSE_MODE": "live"}, {"OPENAI_BASE_URL": OPENAI_URL}):
        vs_code({"OPENAI_API_KEY": KEY}, dotenv, dotenv)
        assert load_settings().api_key == KEY


def test_a_personal_key_does_not_reach_the_classs_server(course, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (course / ".env").write_text(f"OPENAI_BASE_URL={server.url}/v1")
    lesson = connect("03_tools")
    assert lesson.client.api_key == lesson.async_client.api_key == "none"


@pytest.mark.parametrize(
    "line",
    [
        f"OPENAI_MODEL=small OPENAI_BASE_URL={CLASS}",
        f"OPENAI_MODEL=smallOPENAI_BASE_URL={CLASS}",
        f'OPENAI_MODEL="small" OPENAI_BASE_URL="{CLASS}"',
        f"OPENAI_MODEL= OPENAI_BASE_URL={CLASS}",
        f"OPENAI_MODEL=small; OPENAI_API_BASE={CLASS}",
        f"export DEBUG=1 openai_base_url={CLASS}",
        f"COURSE_MODE=live,OPENAI_API_KEY={KEY}",
    ],
)
def test_two_settings_on_one_line_are_named(course, line):
    (course / ".env").write_text(f"OPENAI_API_KEY={KEY}\n{line}")
    with pytest.raises(CourseError, match="Line 2 of .env holds two settings") as caught:
        load_settings()
    assert KEY not in str(caught.value)


@pytest.mark.parametrize("line", ["", "OPENAI_API_KEY=${MINE}", "OPENAI_API_KEY=${MINE:-x}"])
@pytest.mark.parametrize("address", [CLASS, OPENAI_URL])
def test_a_hub_shares_dotenv_alone(tmp_path, monkeypatch, line, address):
    for name in ("OPENAI_API_KEY", "OPENWEATHER_API_KEY", "MINE"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("COURSE_MODE", "live")
    assert "COURSE_MODE" not in classroom.environment(tmp_path)
    (tmp_path / ".env").write_text(f"COURSE_MODE=explore\nOPENAI_BASE_URL={address}\n{line}")
    if address == OPENAI_URL:
        with pytest.raises(CourseError, match="needs OPENAI_API_KEY"):
            classroom.environment(tmp_path)
    else:
        shared = classroom.environment(tmp_path)
        assert shared["OPENAI_BASE_URL"] == CLASS
        assert KEY not in shared.values()


@pytest.mark.parametrize("value", ["${NOT_SET}", "http://${NOT_SET}localhost/v1", "${NOT_SET:-}"])
@pytest.mark.parametrize(("key", "address"), PAIRS)
def test_an_address_that_expands_to_nothing_stops_its_key(course, key, address, value):
    (course / ".env").write_text(f"{key}={KEY}\n{address}={value}")
    with pytest.raises(CourseError, match="Line 2 of .env .*NOT_SET.*Nothing was sent"):
        load_settings(mode="live")
