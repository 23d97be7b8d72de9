"""Run the complete program that a lesson prints, as a reader would outside the course."""

import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from support.chat_wire import KEY
from support.course import LESSONS, cells
from support.loopback import Loopback
from support.system import run


def run_program(number, fake):
    """Returns what it printed. Its requests go over loopback to `fake`, a FakeModel."""
    [path] = [path for path in LESSONS if path.name.startswith(number)]
    prose = "\n".join(cell.source for cell in cells(path) if cell.cell_type == "markdown")
    [program] = [b for b in re.findall(r"(?ms)^```python\n(.*?)^```", prose) if "OpenAI()" in b]
    imported = set(re.findall(r"(?m)^\s*(?:from|import) (\w+)", program))
    assert imported - sys.stdlib_module_names == {"openai"}

    def answer(request):
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        return fake.client.chat.completions.create(**request.body).to_dict()

    with Loopback(answer) as server, TemporaryDirectory() as folder:
        Path(folder, "program.py").write_text(program, "utf-8")
        settings = {"OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": KEY, "no_proxy": "*"}
        code, printed = run(sys.executable, "program.py", cwd=folder, env=os.environ | settings)
    assert code == 0, printed
    return printed.strip()
