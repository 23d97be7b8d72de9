"""The SDK's clients, over a transport of ours."""

from typing import Any

import httpx2
import openai

from toolcalling.live import retries
from toolcalling.live.network import timeout_of
from toolcalling.live.settings import ModelSettings


class _TellsItsTransport:
    """The live transport retries, because it knows which failures are worth it."""

    max_retries: int

    @property
    def default_headers(self) -> dict[str, Any]:
        headers = super().default_headers  # type: ignore[misc]
        return {**headers, retries.HEADER: str(self.max_retries)}


class _Client(_TellsItsTransport, openai.OpenAI):
    pass


class _AsyncClient(_TellsItsTransport, openai.AsyncOpenAI):
    pass


def clients_over(
    transport: Any, settings: ModelSettings, base_url: str, key: str | None = None
) -> tuple[openai.OpenAI, openai.AsyncOpenAI]:
    options: dict[str, Any] = {
        "api_key": key or "none",
        "admin_api_key": "",
        "base_url": base_url,
        "timeout": timeout_of(settings),
    }
    # The SDK fills these from the shell, whose own server may be another.
    if withheld := settings.withheld_headers:
        headers = {name: openai.omit for name in withheld if name.lower() != "authorization"}
        options["default_headers"] = {**headers, "Authorization": f"Bearer {key or 'none'}"}
    http: dict[str, Any] = {"transport": transport, "trust_env": False}
    return (
        _Client(**options, http_client=httpx2.Client(**http)),
        _AsyncClient(**options, http_client=httpx2.AsyncClient(**http)),
    )
