"""`course new`, and the project that it writes."""

import json
import os
import re
import subprocess
import sys
import venv

import pytest
from support.chat_wire import reply
from support.course import ROOT
from support.loopback import Loopback

from helpers.commands.main import main


@pytest.fixture
def project(tmp_path):
    assert main(["new", str(tmp_path / "my desk")]) == 0
    return tmp_path / "my desk"


def run(project, *words, python=sys.executable):
    ours = ("OPENAI_", "COURSE_", "PYTHONPATH", "PYTEST_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(
        [python, "-m", *words], cwd=project, env=environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


def test_the_project_passes_its_own_tests(project):
    status, said = run(project, "pytest", "-q")
    assert status == 0, said
    assert "Cases that passed every run" in said, said


def test_with_no_key_it_replays_and_keeps_its_data_where_it_is_told_to(project):
    (project / ".env").write_text("DESK_DATA=my data")
    (project / "documents/scan.pdf").write_bytes(b"%PDF")
    ask = [sys.executable, "-m", "desk", "ask", "How much does delivery cost?", "--json"]
    done = subprocess.run(ask, cwd=project, capture_output=True, text=True, check=True)
    assert "recordings" in done.stderr
    assert "scan.pdf" in done.stderr
    said = json.loads(done.stdout)
    assert (said["kind"], said["requests"]) == ("answer", 1)
    assert said["tokens"] > 100
    assert said["sources"][0]["id"] == "delivery.md#cost"
    assert "2,990" in said["text"]
    traces = (project / "my data/traces.jsonl").read_text()
    assert '"name": "check_answer"' in traces
    assert "pesos" not in traces
    assert not (project / "desk.db").exists()


# Every question that the page offers, twice through: by the second time, a refund has been filed.
DEMONSTRATION = """
from fastapi.testclient import TestClient
from desk import database, places, search, wiring

with database.opened(places.data_folder() / "desk.db") as db:
    search.update_index(db, places.DOCUMENTS, print)
    token = database.invite(db, "ana")
web = TestClient(wiring.app(), headers={"Authorization": f"Bearer {token}"})
for first in web.get("/me").json()["offers"] * 2:
    offers = {first} & {*web.get("/me").json()["offers"]}
    while offers:
        turn = web.post("/questions", json={"text": offers.pop()}).raise_for_status().json()
        if turn["waiting"]:
            print(web.post("/confirmations", json={"turn": turn["id"], "confirm": True}).text)
        offers = web.get("/me").json()["offers"]
    web.delete("/questions")
"""


def test_with_no_key_the_page_offers_only_what_it_can_answer(project):
    (project / "demonstration.py").write_text(DEMONSTRATION)
    status, said = run(project, "demonstration")
    assert status == 0, said
    assert said.count("has been requested") == 1, said


ACTIONS = {
    "tickets": (ROOT / "tests/support/tickets_action.txt").read_text("utf-8"),
    "none": "from .base_action import Action\n\nACTION = Action()\n",
}
OWN_CASES = """
from .evaluation import Case, Turn

RUNS, CASES = 1, [Case("Pickup", [Turn("Is pickup free?", ["yes"], cites=["pickup.md"])])]
"""


@pytest.mark.parametrize("action", ACTIONS)
def test_another_action_changes_only_its_file_and_the_cases(project, action):
    (project / "desk/action.py").write_text(ACTIONS[action], "utf-8")
    (project / "desk/cases.py").write_text(OWN_CASES)
    answer = {"quote": "Pickup is free.", "text": "Yes.", "kind": "answer"}
    with Loopback(lambda request: reply(json.dumps(answer))) as server:
        (project / ".env").write_text(f"OPENAI_BASE_URL={server.url}/v1\nOPENAI_MODEL=m")
        status, said = run(project, "pytest", "--record-replies")
    assert status == 0, said
    assert "Runs that passed: 1 of 1" in said, said
    assert ("skipped" in said) == (action == "none")
    for path in [*project.glob("desk/*.*"), *project.glob("tests/*.py")]:
        assert not re.search(r"(?i)refund|\borders\b", path.read_text("utf-8")), path


def test_it_holds_its_hidden_files_and_no_import_of_the_course(project):
    for name in (".gitignore", ".dockerignore", ".env.example", ".github/workflows/tests.yml"):
        assert (project / name).is_file()
    for path in project.rglob("*.py"):
        assert "from helpers" not in path.read_text("utf-8"), path


def test_an_interrupted_run_is_finished_and_nobodys_work_is_touched(project, capsys):
    (project / "README.md").unlink()
    assert main(["new", str(project)]) == 0
    assert (project / "README.md").exists()
    (project / "documents/delivery.md").unlink()
    (project / "desk/cases.py").write_text("mine")
    assert main(["new", str(project)]) == 1
    assert "already in use" in capsys.readouterr().err
    assert (project / "desk/cases.py").read_text() == "mine"
    assert not (project / "documents/delivery.md").exists()


@pytest.mark.heavy
def test_it_installs_and_passes_where_the_course_has_never_been(project):
    venv.create(project / ".venv", with_pip=True)
    python = project / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    for words in (["pip", "install", "--no-compile", "-r", "requirements.txt"], ["pytest"]):
        status, said = run(project, *words, python=python)
        assert status == 0, said
    assert "No module named 'helpers'" in run(project, "helpers.commands", python=python)[1]
