"""Real connections, with the proxy and the certificates that the environment names."""

import os
from typing import Any, TypeVar

import httpx2

from toolcalling.errors import CourseError
from toolcalling.live.settings import ModelSettings

Client = TypeVar("Client", httpx2.Client, httpx2.AsyncClient)

NETWORK_ERRORS = (httpx2.HTTPError, OSError)  # a TLS error can come through as it is

PROXY_ADVICE = (
    "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used, or NO_PROXY cannot be read. "
    "Unset it, or give an http:// proxy. One that starts with socks5:// needs the packages socksio "
    "and PySocks."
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
