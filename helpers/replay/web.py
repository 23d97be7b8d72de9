"""A lesson's `requests` session: its policy, and under that, requests such as the weather's."""

import io
import os
from typing import Any

import httpx2
import requests
from requests.adapters import BaseAdapter, HTTPAdapter

from helpers.replay.policy import Policy
from helpers.replay.recordings import is_for_weather
from helpers.replay.settings import DISCONNECTED, IN_BROWSER, load_settings
from toolcalling import CourseError
from toolcalling.plumbing import (
    DEFAULT_TIMEOUT,
    MODEL_ENDPOINTS,
    PROXY_ADVICE,
    ReplayTransport,
    Request,
    trusted_certificates,
)


class ReplayAdapter(BaseAdapter):
    """For `requests`. What is for the model goes the SDK's way, and the rest goes to `web`."""

    def __init__(
        self, model: ReplayTransport, policy: Policy, base_url: str, web: BaseAdapter
    ) -> None:
        super().__init__()
        self.model, self.policy, self.web = model, policy, web
        self._model_urls = [httpx2.URL(base_url + endpoint) for endpoint in MODEL_ENDPOINTS]

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        same = _as_httpx(request, options.get("timeout"))
        address = same.url.copy_with(query=None)
        if address.path.endswith("/chat/completions") or address in self._model_urls:
            return _as_requests(self.model.respond(same), request)

        asked = Request.of(same, for_model=False)
        if is_for_weather(asked) and (own := self.policy.settings.weather_url):
            # Drop your own server's path prefix, so that the recording still matches.
            asked.path = asked.path.removeprefix(httpx2.URL(own).path.rstrip("/"))
        if self.policy.is_recording and "multipart/" in same.headers.get("content-type", ""):
            self.policy.refuse("An upload cannot be recorded: its bytes differ every time.")
        self.policy.sends(asked, same)
        if (replayed := self.policy.replay(asked)) is not None:
            return _as_requests(replayed, request)
        try:
            response = self.web.send(request, *args, **options)
            content = response.content if self.policy.is_recording else b""
        except requests.RequestException:
            if not self.policy.is_recording:
                raise
            # A tool would catch this error, and the recording would then lack the exchange.
            fix = "Record with --keep-weather." if is_for_weather(asked) else "Record again later."
            self.policy.refuse(f"{address.host} is out of reach. {fix}")
        headers = {"content-type": response.headers.get("content-type", "")}
        copy = httpx2.Response(response.status_code, headers=headers, content=content)
        self.policy.received(asked, copy, str(address))
        return response

    def close(self) -> None:
        self.web.close()


def _as_httpx(request: requests.PreparedRequest, timeout: Any) -> httpx2.Request:
    connect, read = timeout if isinstance(timeout, tuple) else (timeout, timeout)
    limits = {"timeout": httpx2.Timeout(read, connect=connect).as_dict()} if timeout else {}
    # An upload from a file can be read only once, and that is for whoever sends it.
    content = request.body if isinstance(request.body, str | bytes) else None
    headers: Any = dict(request.headers)
    return httpx2.Request(
        str(request.method), str(request.url), headers=headers, content=content, extensions=limits
    )


def _as_requests(response: httpx2.Response, request: requests.PreparedRequest) -> requests.Response:
    same = requests.Response()
    same.status_code, same.reason = response.status_code, response.reason_phrase
    same.url, same.request = str(request.url), request
    same.headers.update(response.headers)
    same.encoding, same.raw = "utf-8", io.BytesIO(response.read())
    return same


class WebAdapter(HTTPAdapter):
    def __init__(self, timeout: float) -> None:
        super().__init__()
        # A browser cannot interrupt a request, so a slow model's long timeout is not used here.
        self.timeout = min(timeout, DEFAULT_TIMEOUT) if IN_BROWSER else timeout

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        options["timeout"] = options.get("timeout") or self.timeout
        if IN_BROWSER:
            if not load_settings().live:
                raise CourseError(DISCONNECTED)
            # The browser sets these itself, and ours would need a CORS preflight.
            for name in ("User-Agent", "Accept-Encoding", "Connection"):
                request.headers.pop(name, None)
        # `requests` ignores SSL_CERT_FILE, so pass it on unless the caller chose another.
        by_default = (True, *map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")))
        if str(request.url).startswith("https:") and options.get("verify") in by_default:
            options["verify"] = trusted_certificates() or options.get("verify", True)
        try:
            return super().send(request, *args, **options)
        except (requests.exceptions.InvalidSchema, requests.exceptions.InvalidProxyURL):
            raise CourseError(PROXY_ADVICE) from None


def session_over(adapter: BaseAdapter, trust_env: bool = True) -> requests.Session:
    http = requests.Session()
    http.trust_env = trust_env
    for scheme in ("http://", "https://"):
        http.mount(scheme, adapter)
    return http
