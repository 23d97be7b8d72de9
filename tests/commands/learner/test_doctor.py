import re

import pytest
from support.chat_wire import KEY, reply
from support.course import LESSONS, RECIPES, course_command
from support.loopback import polite_model

from helpers.commands.learner import doctor, init, releases


@pytest.fixture
def examine(monkeypatch, capsys):
    """`course doctor`, less the kernel, which is slow to start."""
    monkeypatch.setattr(doctor, "_kernel", lambda: "not tried")
    return lambda: (doctor.run(), capsys.readouterr().out)


def listed(output, which):
    return re.search(rf"lessons {which} +(.*)", output)[1].split()


@pytest.mark.heavy
def test_the_whole_command_passes_in_replay():
    code, output = course_command("doctor")
    assert code == 0, output
    assert re.search("ok +kernel +starts", output), output
    assert [line for line in output.splitlines() if not line.startswith("ok ")] == ["", "Ready."]


def test_doctor_shows_origins_but_no_key_or_path(examine, course, monkeypatch):
    (course / ".env").write_text(f"OPENWEATHER_API_KEY={KEY}")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://me:hunter2hunter2@llm.invalid/private/v1")
    code, output = examine()
    assert code == 0, output
    assert re.search(r"OPENWEATHER_API_KEY +set \(from .env\)", output)
    assert "llm.invalid (from the environment)" in output
    assert not any(private in output for private in (KEY, "hunter2", "private", str(course)))


def test_doctor_reports_every_problem_and_fails(examine, course):
    (course / ".env").write_text("COURSE_MODE=lvie")
    (course / "data/recordings/03_tools.json").unlink()
    code, output = examine()
    assert code == 1
    assert re.findall(r"PROBLEM +(\w+)", output) == ["recordings", "settings"]


@pytest.mark.parametrize(
    "name",
    [
        "notebooks/openai.py",
        "notebooks/helpers.py",
        "notebooks/helpers/__init__.py",
        "notebooks-es/dotenv.py",
        "notebooks/json.py",
        "pytest.py",
    ],
)
def test_a_file_that_hides_a_package_is_named(examine, course, name):
    for path in (name, "notebooks/my_tools.py", "notebooks/test.py", "notebooks/requests/a.txt"):
        (course / path).parent.mkdir(exist_ok=True)
        (course / path).touch()
    code, output = examine()
    [said] = re.findall("PROBLEM +(.*)", output)
    assert code == 1
    assert name.removesuffix("/__init__.py") in said
    assert str(course) not in said
    assert not re.search("my_tools|/test.py|requests", said)


def test_a_folder_from_another_release_is_named_and_a_teachers_edit_is_not(
    examine, tmp_path, monkeypatch
):
    init.run(tmp_path)
    monkeypatch.chdir(tmp_path)
    for name in (".originals/03_tools.ipynb", "docs/servers.md"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"\n")
    assert examine()[0] == 0
    (tmp_path / releases.STAMP).write_text("0.9.0")
    assert re.search("PROBLEM +course folder +.*0.9.0.*Update a course folder", examine()[1])


def test_doctor_finds_out_what_a_server_really_does(examine, server):
    code, output = examine()
    assert code == 0, output
    assert re.findall(r"note +(.+?) +no:", output) == ["legacy functions", "Responses"]
    assert "10" in listed(output, "to replay")
    assert "03" in listed(output, "live")
    assert re.search(r"ok +weather +Weather data by Open-Meteo", output)


def test_doctor_knows_every_lesson():
    assert {lesson.name[:2] for lesson in LESSONS} <= doctor.NEEDS.keys()
    assert {recipe.stem for recipe in RECIPES} <= doctor.NEEDS.keys()


def calls_in(messages):
    return [call for message in messages for call in message.get("tool_calls") or []]


STRICT_SERVERS = {
    "Gemini": lambda messages: any("extra_content" not in c for c in calls_in(messages[-2:])),
    "DeepSeek": lambda messages: any(
        m.get("tool_calls") and "reasoning_content" not in m for m in messages
    ),
    "Mistral's ids": lambda messages: any(len(c["id"]) != 9 for c in calls_in(messages)),
    "Mistral's order": lambda messages: "tool user" in " ".join(m["role"] for m in messages),
}


@pytest.mark.parametrize("name", STRICT_SERVERS)
def test_a_lesson_whose_own_loop_would_be_refused_is_not_called_ready(examine, server, name):
    def answer(request):
        refused = STRICT_SERVERS[name]((request.body or {}).get("messages", []))
        return (400, {"message": "No"}) if refused else polite_model(request)

    server.answer = answer
    code, output = examine()
    assert code == 0, output
    assert {"03", "06", "09"} <= set(listed(output, "to replay")), output
    assert "00" in listed(output, "live")


def test_a_model_that_only_thinks_is_not_said_to_lack_tools(examine, server):
    thinking = reply("", finish="length", reasoning="Let me see")
    server.answer = lambda request: thinking if request.body else polite_model(request)
    code, output = examine()
    assert code == 1
    assert re.search("PROBLEM +tools +unknown: .*cut off.*-instruct", output)


def test_a_model_that_talks_on_in_place_of_a_forced_call_has_ignored_it(examine, server):
    talk = reply("Well, first you need a brush, and", finish="length")
    server.answer = lambda r: talk if "functions" in (r.body or {}) else polite_model(r)
    assert re.search("legacy functions +no: ", examine()[1])


def test_a_failing_probe_gives_its_cause_and_the_rest_go_on(examine, server):
    no_flag = 400, {"error": {"message": "It requires --enable-auto-tool-choice"}}
    server.answer = lambda r: no_flag if "tools" in (r.body or {}) else polite_model(r)
    code, output = examine()
    assert code == 1
    assert re.search("PROBLEM +tools +unknown: .*--enable-auto", output)
    assert re.search("ok +JSON mode", output)


def test_a_missing_certificate_file_is_a_problem_and_no_crash(examine, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("http:", "https:"))
    monkeypatch.setenv("SSL_CERT_FILE", "no-such.pem")
    code, output = examine()
    assert code == 1
    assert re.search("PROBLEM +server +What SSL_CERT_FILE names does not", output)
