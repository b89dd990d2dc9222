"""Asking a forge over HTTP. Whatever goes wrong is exit status 2, with its cause, and never a pass."""

import contextlib
import json
import os
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

from msgspec import Struct, ValidationError, convert
from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.secrets import REDACTED
from sessionkit.git.environment import TOKEN, settings_added

T = TypeVar("T")
_SECONDS = 20
_LONGEST_WAIT = 10  # For a rate limit to pass.
_MOST_PAGES = 100


class Answer(Struct, frozen=True):
    """`status` is 0 where there was none, and then `body` says why."""

    status: int
    body: Any = None
    has_more: bool = False
    total: int = 0
    limited_for: float | None = None  # Seconds until a rate limit ends.


class Api:
    """The token goes to the origin of `server` and of `url` alone.

    Each question is asked once. With `is_offline`, only what `answers` holds is known.
    """

    def __init__(self, server: str, url: str, permissions: str) -> None:
        self.server, self.url, self._permissions = server, url, permissions
        self.token = os.environ.get(TOKEN, "").strip()
        self.answers: dict[str, Answer] = {}
        self.is_offline = False

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return self._read(path, self.ask(path, query), shape)

    def find(self, path: str, shape: type[T], *absent: int) -> T | None:
        """None where the answer has one of these statuses."""
        answer = self.ask(path)
        is_absent = answer.status in absent and answer.limited_for is None
        return None if is_absent else self._read(path, answer, shape)

    def pages(self, path: str, shape: type[list[T]], under: str = "", **query: str) -> list[T]:
        """`under` is the key that holds the list, where the answer is not one."""
        found: list[T] = []
        for page in range(1, _MOST_PAGES + 1):
            answer = self.ask(path, {**query, "per_page": 100, "limit": 100, "page": page})
            if under and answer.status == 200:
                answer = replace(answer, body=self._read(path, answer, dict[str, Any]).get(under))
            some = self._read(path, replace(answer, body=[]) if answer.body is None else answer, shape)
            found += some
            if not some or not (answer.has_more or len(found) < answer.total):
                return found
        raise SessionkitError(f"{self.url}{path} has over {_MOST_PAGES} pages. Open a new pull request.")

    def post(self, path: str, body: Mapping[str, object], shape: type[T]) -> T:
        return self._read(path, self.ask(path, body=body), shape)

    def ask(self, path: str, query: Mapping[str, object] = {}, body: object = None) -> Answer:
        url = (path if "://" in path else self.url + path) + (f"?{urlencode(query)}" if query else "")
        key = f"{url} {json.dumps(body)}"
        if key not in self.answers and self.is_offline:
            raise SessionkitError(
                "The step that asks the forge did not finish. Its log says why. Run the job again."
            )
        if key not in self.answers:
            answer = self._request(url, body)
            if answer.limited_for is not None and answer.limited_for <= _LONGEST_WAIT:
                time.sleep(answer.limited_for)
                answer = self._request(url, body)
            self.answers[key] = answer
        return self.answers[key]

    def without_token(self, text: str) -> str:
        return text.replace(self.token, REDACTED) if self.token else text

    def _request(self, url: str, body: object) -> Answer:
        import requests  # noqa: PLC0415

        if not self.token.isascii() or not self.token.isprintable():
            return Answer(0, f"{TOKEN} holds a character that no token has")
        try:
            got = self._session.request("POST" if body else "GET", url, json=body, timeout=_SECONDS)
            is_json = "json" in got.headers.get("content-type", "")
            parsed = json.loads(self.without_token(got.text)) if is_json else ""
        except requests.Timeout:
            return Answer(0, f"it did not answer within {_SECONDS} s")
        except (requests.RequestException, ValueError) as error:
            return Answer(0, self.without_token(str(error)))
        total, has_more = got.headers.get("x-total-count", ""), "next" in got.links
        limit = _limited_for(got.status_code, got.headers, got.text)
        return Answer(
            got.status_code, parsed if got.text else {}, has_more, int(total) if total.isdigit() else 0, limit
        )

    @cached_property
    def _session(self) -> Any:
        import requests  # noqa: PLC0415

        def sign(request: Any) -> Any:  # Unlike a plain header, this also keeps ~/.netrc out of it.
            request.headers.update({"Authorization": f"Bearer {self.token}"} if self.token else {})
            return request

        session = requests.Session()  # It drops the token on a redirect to another host.
        session.auth = sign
        session.headers.update({"Accept": "application/json", "User-Agent": "sessionkit"})
        return session

    def _read(self, path: str, answer: Answer, shape: type[T]) -> T:
        if not 200 <= answer.status < 300:
            raise SessionkitError(f"{self.server} could not be asked for {path}: {self._cause(answer)}")
        try:
            return convert(answer.body, shape)
        except ValidationError as error:
            message = (
                f"{self.server} did not answer {path} as its kind of forge does ({error}). Check the address."
            )
            raise SessionkitError(message) from error

    def _cause(self, answer: Answer) -> str:
        said = str(answer.body.get("message", ""))[:200] if isinstance(answer.body, dict) else ""
        heard = f"it answered {answer.status}{f' ({said})' if said else ''}."
        if answer.status == 0:
            return f"{answer.body}. Try again when it can be reached."
        if answer.limited_for is not None:
            more = "" if self.token else f" A token in {TOKEN} raises the limit."
            return f"its rate limit is used up. Try again in {answer.limited_for:.0f} s.{more}"
        if answer.status in (401, 403, 404):
            whose = (
                f"Check the address, and that {TOKEN} is valid and has"
                if self.token
                else f"Set {TOKEN} to a token with"
            )
            return f"{heard} {whose} {self._permissions}."
        return f"{heard} Try again later."


@contextlib.contextmanager
def credentials(server: str, token: str) -> Iterator[None]:
    """Git sends the token to that server alone. It is in no file and on no command line."""
    header = f"AUTHORIZATION: basic {b64encode(f'x-access-token:{token}'.encode()).decode()}"
    # The empty value drops a header that the checkout left behind: GitHub rejects a request with two.
    values = ("", header) if token and server else ()
    before = dict(os.environ)
    os.environ.update(settings_added(*((f"http.{server.rstrip('/')}/.extraheader", each) for each in values)))
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _limited_for(status: int, headers: Mapping[str, str], text: str) -> float | None:
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    if status not in (403, 429):
        return None
    if after.isdigit():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(1, int(reset) - time.time())
    return 60 if status == 429 or "rate limit" in text.lower() else None
