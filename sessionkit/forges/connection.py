"""This module opens the HTTP session to a forge, with git's own settings for certificates and proxies.

So the API is reached wherever git reaches the repository. The token is given to no other host.
"""

import os
import ssl
from typing import Any

import requests
import truststore
from requests.adapters import HTTPAdapter, Retry

from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.config import http_settings

# A gateway's error passes quickly. Any request may be sent twice: a second copy of our comment is removed.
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
_FALSE_TO_GIT = ("false", "no", "off", "0")


class Session(requests.Session):
    """A session with the forge at `server`, which sends the token with each request.

    Raises SessionkitError where git's settings name a certificate that cannot be read.
    """

    def __init__(self, server: str, token: str) -> None:
        super().__init__()
        settings = http_settings(server)
        self._token = token
        self._proxy = settings.get("http.proxy")
        is_turned_off = settings.get("http.sslverify", "").lower() in _FALSE_TO_GIT
        self._verifies = "GIT_SSL_NO_VERIFY" not in os.environ and not is_turned_off
        self.auth = self._with_token  # Unlike a plain header, this keeps ~/.netrc out of the first request.
        self.headers["User-Agent"] = "sessionkit"
        self.mount("http://", HTTPAdapter(max_retries=_RETRIES))
        if server.startswith("https:"):
            self.mount("https://", _TlsAdapter(_tls_context(settings, self._verifies)))

    def ask(
        self, method: str, url: str, headers: dict[str, str], body: object, seconds: float
    ) -> requests.Response:
        """Send a request, with any body as JSON, and return the response."""
        proxies = {"http": self._proxy, "https": self._proxy} if self._proxy else None
        return self.request(
            method, url, json=body, headers=headers, timeout=seconds, proxies=proxies, verify=self._verifies
        )

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        """Drop the token on a redirect to another host. requests would also put ~/.netrc in its place."""
        if self.should_strip_auth(response.request.url, prepared_request.url):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop("Authorization", None)

    def _with_token(self, request: Any) -> Any:
        if self._token:
            request.headers["Authorization"] = f"Bearer {self._token}"
        return request


class _TlsAdapter(HTTPAdapter):
    """Makes its connections with the given TLS context, in place of the one that requests has."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(max_retries=_RETRIES)
        self._context = context

    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **options)
        return host, {**pool, "ssl_context": self._context}


def _tls_context(settings: dict[str, str], verifies: bool) -> ssl.SSLContext:
    """Return a context that trusts the system's authorities and git's, with git's client certificate."""

    def path_of(name: str) -> str | None:
        given = os.environ.get(f"GIT_SSL_{name.upper()}") or settings.get(f"http.ssl{name}")
        return os.path.expanduser(given) if given else None

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = verifies
    authority_file, authority_folder = path_of("cainfo"), path_of("capath")
    certificate, key = path_of("cert"), path_of("key")
    try:
        if authority_file or authority_folder:
            context.load_verify_locations(authority_file, authority_folder)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        files = " or ".join(filter(None, (authority_file, authority_folder, certificate, key)))
        raise SessionkitError(
            f"git's settings name {files} for TLS, which could not be read: {error}"
        ) from error
    return context
