import re

from support import KEY, course_command


def test_doctor_passes_in_replay_and_shows_origins_but_no_key_or_path(course, monkeypatch):
    (course / ".env").write_text(f"OPENAI_API_KEY={KEY}")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://me:hunter2hunter2@llm.invalid/private/v1")
    code, output = course_command("doctor")
    assert code == 0, output
    assert re.search(r"OPENAI_API_KEY +set \(from .env\)", output)
    assert "llm.invalid (from the environment)" in output
    assert not any(private in output for private in (KEY, "hunter2", "private", str(course)))


def test_doctor_reports_every_problem_and_fails(course):
    (course / ".env").write_text("COURSE_MODE=lvie")
    (course / "data/recordings/03_tools.json").unlink()
    code, output = course_command("doctor")
    assert code == 1
    assert re.findall(r"PROBLEM +(\w+)", output) == ["recordings", "settings"]


def test_doctor_finds_out_what_a_server_really_does(server):
    code, output = course_command("doctor")
    assert code == 0, output
    assert re.findall(r"note +(.+?) +no:", output) == ["legacy functions", "Responses"]
    assert re.search(r"lessons to replay +10\n", output)
    assert re.search(r"ok +weather +Weather data by Open-Meteo", output)
