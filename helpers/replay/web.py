"""Ordinary requests, such as the weather's. They trust the certificates that the model's do."""

import os
from typing import Any

import requests
from requests.adapters import BaseAdapter, HTTPAdapter

from helpers.replay.settings import DISCONNECTED, IN_BROWSER, load_settings
from toolcalling import CourseError
from toolcalling.live.clients import PROXY_ADVICE, trusted_certificates
from toolcalling.live.settings import DEFAULT_TIMEOUT


class WebAdapter(HTTPAdapter):
    def __init__(self, timeout: float) -> None:
        super().__init__()
        # A browser cannot interrupt a request, so it gets none of a slow model's patience.
        self.timeout = min(timeout, DEFAULT_TIMEOUT) if IN_BROWSER else timeout

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> Any:
        options["timeout"] = options.get("timeout") or self.timeout
        if IN_BROWSER:
            if not load_settings().live:
                raise CourseError(DISCONNECTED)
            # The browser has its own, and would need the server's leave to send ours.
            for name in ("User-Agent", "Accept-Encoding", "Connection"):
                request.headers.pop(name, None)
        # `requests` has variables of its own, and has never heard of SSL_CERT_FILE.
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
