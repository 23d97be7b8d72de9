"""Install the newest of start.py's Pythons from conda-forge: python .ci/newest_python.py DIR"""

import asyncio
import sys
import tempfile
from pathlib import Path

from helpers.commands.learner.model.program import INSTALLER
from helpers.commands.shared.on_demand import provide
from start import PYTHONS


async def install(prefix: Path, scratch: Path) -> None:
    import rattler

    newest = PYTHONS[-1]
    packages = await rattler.solve(
        ["conda-forge"],
        [f"python {newest}.* *_cp{newest.replace('.', '')}"],  # not the free-threaded build
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=scratch / "packages", show_progress=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as downloads:
        provide(INSTALLER, Path(downloads))
        asyncio.run(install(Path(sys.argv[1]), Path(downloads)))
