"""Runs in Pyodide while the site is built: see compile.mjs."""

import io
import marshal
import re
import sys
import zipfile
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType
from typing import Any

# What is imported soon after a kernel has started.
MODULES = """
    piplite helpers.teaching helpers.testing helpers.liquor helpers.pharmacy helpers.cases
    helpers.replay.web openai.resources.chat openai.resources.responses
""".split()  # noqa: SIM905
# A .pyc that is used without a look at its source. Nothing in the browser edits these files.
HEADER = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


def compiled() -> bytes:
    """A zip with a .pyc for each module that was imported, under its source's path."""
    codes: dict[str, CodeType] = {}
    plain = SourceFileLoader.source_to_code

    def keep(loader: Any, source: Any, path: Any, *more: Any, **options: Any) -> CodeType:
        codes[path] = plain(loader, source, path, *more, **options)
        return codes[path]

    SourceFileLoader.source_to_code = keep  # type: ignore[assignment]
    import_module("browser.startup").start()
    sys.stderr = sys.__stderr__  # the kernel's own would swallow an error
    for name in MODULES:
        import_module(name)
    [library] = (path for path in sys.path if path.endswith(".zip"))
    with zipfile.ZipFile(library) as archive:
        for name in archive.namelist():
            if re.sub(r"(/__init__)?\.py$", "", name).replace("/", ".") in sys.modules:
                path = f"{library}/{name}"
                codes[path] = compile(archive.read(name), path, "exec", dont_inherit=True)

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path, code in codes.items():
            archive.writestr(path.removeprefix("/"), HEADER + marshal.dumps(code))
    return content.getvalue()
