"""What JupyterHub starts for each learner: JupyterLab, on their own copy of the course."""

import os
import sys
from pathlib import Path

from helpers.commands import init, lab
from helpers.connection.settings import OWN_MODEL, shared_settings
from helpers.errors import CourseError

LANGUAGE = "_COURSE_HUB_LANGUAGE"


def environment(folder: Path, lang: str | None = None) -> dict[str, str]:
    """What the hub gives every learner: the teacher's settings, from `.env` in this folder."""
    settings = shared_settings(folder)
    for warning in settings.warnings:
        print(warning, file=sys.stderr)
    values = {LANGUAGE: lang, "COURSE_WEATHER_URL": settings.weather_url}
    # A key that replay does not need is not handed out.
    if settings.live:
        settings.require_server()
        values |= {
            OWN_MODEL: "1",
            "COURSE_MODE": settings.mode,
            "OPENAI_BASE_URL": settings.base_url,
            "OPENAI_MODEL": settings.model,
            "OPENAI_API_KEY": settings.api_key,
            "OPENWEATHER_API_KEY": settings.openweather_key,
            "COURSE_BASE_MODEL": settings.base_model,
            "COURSE_TIMEOUT": str(settings.timeout),
        }
    return {name: value for name, value in values.items() if value}


def main(extra: list[str]) -> int:
    folder, lang = Path.home() / "course", os.environ.get(LANGUAGE)
    init.run(folder, lang)
    os.chdir(folder)
    # Kernels that start together race for ports, so they talk through files in a private folder.
    # Its name is short because a socket's whole path must fit in 107 bytes.
    os.environ["JUPYTER_RUNTIME_DIR"] = str(Path.home() / ".kernels")
    options = [*lab.prepare(lang), "--KernelManager.transport=ipc"]
    return lab.become(["-m", "jupyterhub.singleuser", *options, *extra])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except CourseError as error:
        sys.exit(f"The course could not start: {error}")
