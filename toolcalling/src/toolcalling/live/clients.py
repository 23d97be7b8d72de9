"""The SDK's clients over a transport of ours, and the real connections under that transport."""

import os
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2

from toolcalling.errors import CourseError
from toolcalling.live import failures
from toolcalling.live.settings import ModelSettings

if TYPE_CHECKING:
    import openai

Client = TypeVar("Client", httpx2.Client, httpx2.AsyncClient)

NETWORK_ERRORS = (httpx2.HTTPError, OSError)  # a TLS error can come through as it is

PROXY_ADVICE = (
    "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used, or NO_PROXY cannot be read. "
    "Unset it, or give an http:// proxy. One that starts with socks5:// needs the packages socksio "
    "and PySocks."
)


class _PassesMaxRetries:
    """Passes `max_retries` on to the live transport, which knows what is worth retrying."""

    max_retries: int

    @property
    def default_headers(self) -> dict[str, Any]:
        headers = super().default_headers  # type: ignore[misc]
        return {**headers, failures.HEADER: str(self.max_retries)}


def clients_over(
    transport: Any, settings: ModelSettings, base_url: str, key: str | None = None
) -> tuple["openai.OpenAI", "openai.AsyncOpenAI"]:
    import openai  # late, so that `plumbing` loads without the SDK

    class SyncClient(_PassesMaxRetries, openai.OpenAI):
        pass

    class AsyncClient(_PassesMaxRetries, openai.AsyncOpenAI):
        pass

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
        SyncClient(**options, http_client=httpx2.Client(**http)),
        AsyncClient(**options, http_client=httpx2.AsyncClient(**http)),
    )


def timeout_of(settings: ModelSettings) -> httpx2.Timeout:
    return httpx2.Timeout(settings.timeout, connect=min(5, settings.timeout))


def open_connections(kind: type[Client], settings: ModelSettings, **options: Any) -> Client:
    if settings.transport:
        return kind(transport=settings.transport, trust_env=False)
    # An office proxy cannot reach a server on this machine.
    direct = settings.is_local and settings.base_url.startswith("http:")
    if not direct:
        trusted_certificates()
    try:
        return kind(trust_env=not direct, **options)
    except (ImportError, ValueError, httpx2.InvalidURL):
        raise CourseError(PROXY_ADVICE) from None


def trusted_certificates() -> str | None:
    """The file or folder of certificates that the environment names, if it names one."""
    name = next(filter(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")), None)
    if name is None:
        return None
    try:
        httpx2.create_ssl_context()
    except OSError as error:
        cause = "does not exist" if isinstance(error, FileNotFoundError) else "cannot be used"
        raise CourseError(
            f"What {name} names {cause}. Point it at your network's CA certificate, in PEM form, "
            "or unset it. Then start again from that shell."
        ) from None
    return os.environ[name]
