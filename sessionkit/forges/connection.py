"""An HTTP session that reaches a forge wherever git does, and that gives the token to no other host."""

import os
import ssl
from typing import Any

import requests
import truststore
from requests.adapters import HTTPAdapter, Retry

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.config import http_settings

# A gateway's error passes quickly. The only POSTs are a query and a status, which may well be sent twice.
_RETRIES = Retry(
    total=3,
    read=False,
    other=0,
    status_forcelist=(500, 502, 503, 504),
    allowed_methods=None,
    backoff_factor=0.25,
    respect_retry_after_header=False,
    raise_on_status=False,
)
_OFF = ("false", "no", "off", "0")


class Session(requests.Session):
    """Raises SessionkitError where git's settings name a certificate that cannot be read."""

    def __init__(self, server: str, token: str) -> None:
        super().__init__()
        self._token, settings = token, http_settings(server)
        self.auth = self._signed  # Unlike a plain header, this keeps ~/.netrc out of the first request.
        self.headers["User-Agent"] = "sessionkit"
        self._proxy = settings.get("http.proxy")
        self._verifies = (
            "GIT_SSL_NO_VERIFY" not in os.environ and settings.get("http.sslverify", "").lower() not in _OFF
        )
        self.mount("http://", HTTPAdapter(max_retries=_RETRIES))
        if server.startswith("https:"):
            self.mount("https://", _Adapter(_trust(settings, self._verifies)))

    def ask(self, url: str, headers: dict[str, str], body: object, seconds: float) -> requests.Response:
        """Send a POST of the body as JSON, or with no body a GET."""
        proxies = {"http": self._proxy, "https": self._proxy} if self._proxy else None
        method = "POST" if body else "GET"
        return self.request(
            method, url, json=body, headers=headers, timeout=seconds, proxies=proxies, verify=self._verifies
        )

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """Drop the token on a redirect to another host. requests would also put ~/.netrc in its place."""
        if self.should_strip_auth(response.request.url, prepared_request.url):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop("Authorization", None)

    def _signed(self, request: Any) -> Any:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class _Adapter(HTTPAdapter):
    def __init__(self, trust: ssl.SSLContext) -> None:
        super().__init__(max_retries=_RETRIES)
        self._trust = trust

    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **options)
        return host, {**pool, "ssl_context": self._trust}


def _trust(settings: dict[str, str], verifies: bool) -> ssl.SSLContext:
    """Return the system's certificate authorities, with those and the client's certificate that git has."""

    def path_of(name: str) -> str | None:
        given = os.environ.get(f"GIT_SSL_{name.upper()}") or settings.get(f"http.ssl{name}")
        return os.path.expanduser(given) if given else None

    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.check_hostname = verifies
    authority, authorities, certificate, key = map(path_of, ("cainfo", "capath", "cert", "key"))
    try:
        if authority or authorities:
            trust.load_verify_locations(authority, authorities)
        if certificate:
            trust.load_cert_chain(certificate, key)
    except OSError as error:
        files = " or ".join(filter(None, (authority, authorities, certificate, key)))
        raise SessionkitError(
            f"git's settings name {files} for TLS, which could not be read: {error}"
        ) from error
    return trust
