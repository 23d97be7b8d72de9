import pytest
from support.failures import broken_network  # noqa: F401
from support.loopback import Loopback, polite_model, secure, skip_system_certificates  # noqa: F401

from toolcalling.live.settings import MODEL_NAMES


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the tester's own .env or shell."""
    for name in (*MODEL_NAMES, "OPENAI_API_BASE", "VSCODE_CWD"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    skip_system_certificates(monkeypatch)


@pytest.fixture
def server(monkeypatch, isolated):
    """A stand-in model on loopback, which the settings name."""
    with Loopback(polite_model) as loopback:
        monkeypatch.setattr("toolcalling.live.failures.FIRST_WAIT", 0)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{loopback.url}/v1")
        yield loopback
