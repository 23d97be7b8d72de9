"""For the tests of the code. They have their own document, and do not read yours."""

import pytest
from desk.assistant import Desk
from desk.database import invite, opened, set_up
from desk.passages import split
from desk.service import create_app
from fastapi.testclient import TestClient


@pytest.fixture
def database(tmp_path):
    with opened(tmp_path / "desk.db") as db:
        set_up(db, split("delivery.md", "# Delivery\n\n## Cost\n\nDelivery costs 5 coins."))
    return tmp_path / "desk.db"


@pytest.fixture
def visit(database):
    """A signed-in browser. Each has an app of its own, as if it had reached another worker."""
    tokens = {}

    def visit(name, model=None, is_staff=False):
        if (name, is_staff) not in tokens:
            with opened(database) as db:
                tokens[name, is_staff] = invite(db, name, is_staff)
        app = create_app(database, lambda db, who: Desk(model.client, model.model, db, who))
        return TestClient(app, headers={"Authorization": f"Bearer {tokens[name, is_staff]}"})

    return visit
