"""What JupyterHub starts for each learner: JupyterLab, on their own copy of the course."""

import os
import sys
from pathlib import Path

from helpers.commands.learner import init, lab
from helpers.replay.settings import OWN_MODEL, shared_settings
from toolcalling import CourseError

LANGUAGE = "_COURSE_HUB_LANGUAGE"
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")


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


def network() -> dict[str, str]:
    """The hub's own certificates and proxies, which JupyterHub would keep from learners."""
    values = {name: os.environ[name] for name in _CERTIFICATES if name in os.environ}
    proxies = {name: url for name, url in os.environ.items() if name.upper() in _PROXIES}
    for name, url in proxies.items():
        if "@" in url:
            print(f"{name} holds a sign-in, so learners are not given it.", file=sys.stderr)
        else:
            values[name] = url
    if proxies:
        # A learner's server has to reach the hub, which a proxy cannot.
        listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")  # noqa: SIM112
        direct = "*" if listed == "*" else ",".join(filter(None, [listed, "localhost,127.0.0.1"]))
        values |= {"NO_PROXY": direct, "no_proxy": direct}
    return values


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
