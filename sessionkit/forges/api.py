"""Asking a forge over HTTP. Whatever goes wrong is exit status 2, with its cause, and never a pass."""

import contextlib
import json
import os
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from msgspec import Struct, ValidationError, convert
from msgspec.structs import replace

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.secrets import REDACTED
from sessionkit.git.environment import TOKEN, settings_added

if TYPE_CHECKING:
    from sessionkit.forges.connection import Session

T = TypeVar("T")
_SECONDS = 20
_LONGEST_WAIT = 10  # For a rate limit to pass.
MOST_PAGES = 100
PAGE_SIZE: dict[str, str | int] = {"per_page": 100, "limit": 100}  # As GitHub and Gitea call it.


class Answer(Struct, frozen=True):
    """What a request gave. `status` is 0 where there was no answer, and then `body` says why."""

    status: int
    body: Any = None
    next_page: str = ""  # The query of its address.
    total: int = 0
    limited_for: float | None = None  # Seconds until a rate limit ends.


class Api:
    """A forge's API at `url`. The token goes to that origin alone.

    Each question is asked once. With `is_offline`, only what `answers` holds is known.
    """

    def __init__(self, server: str, url: str, permissions: str, headers: Mapping[str, str]) -> None:
        self.server, self.url, self._permissions, self._headers = server, url, permissions, dict(headers)
        self.token = os.environ.get(TOKEN, "").strip()
        self.answers: dict[str, Answer] = {}
        self.is_offline = False

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        return self._read(path, self.ask(path, query), shape)

    def is_refused(self, path: str, *statuses: int, **query: str | int) -> bool:
        """Return whether the answer has one of these statuses, and not because of a rate limit."""
        answer = self.ask(path, query)
        return answer.status in statuses and answer.limited_for is None

    def find(self, path: str, shape: type[T], *absent: int, **query: str | int) -> T | None:
        """Return the answer, or None where it has one of the statuses in `absent`."""
        return None if self.is_refused(path, *absent, **query) else self.get(path, shape, **query)

    def pages(self, path: str, shape: type[list[T]], under: str = "", **query: str | int) -> list[T]:
        """Return a whole list. `under` is the key that holds it, where the answer is not the list itself."""
        found: list[T] = []
        for number, page in enumerate(self.each_page(path, shape, under, **query), 1):
            if number > MOST_PAGES:
                raise SessionkitError(f"{self.url}{path} has over {MOST_PAGES} pages, which is too many.")
            found += page
        return found

    def each_page(
        self, path: str, shape: type[list[T]], under: str = "", **query: str | int
    ) -> Iterator[list[T]]:
        """Yield the pages of a list, for as long as the caller wants more."""
        asked, listed = {**query, **PAGE_SIZE}, 0
        for number in count(2):
            answer = self.ask(path, asked)
            if under and answer.status == 200:
                answer = replace(answer, body=self._read(path, answer, dict[str, Any]).get(under, {}))
            page = self._read(path, replace(answer, body=[]) if answer.body is None else answer, shape)
            yield page
            listed += len(page)
            if answer.next_page:  # Only its query is followed, so the token cannot be led elsewhere.
                asked = {**asked, **dict(parse_qsl(answer.next_page))}
            elif page and listed < answer.total:  # Gitea does not link the pages of every list.
                asked = {**asked, "page": number}
            else:
                return

    def post(self, path: str, body: Mapping[str, object], shape: type[T]) -> T:
        """Send what changes something on the forge. It is sent each time."""
        return self._read(path, self._answer(self.url + path, body), shape)

    def query(self, url: str, body: Mapping[str, object], shape: type[T]) -> T:
        """Send a POST that only asks."""
        return self._read(url, self.ask(url, body=body), shape)

    def ask(self, path: str, query: Mapping[str, object] = {}, body: object = None) -> Answer:
        url = (self.url + path if path.startswith("/") else path) + (f"?{urlencode(query)}" if query else "")
        key = f"{url} {json.dumps(body)}"
        if key not in self.answers and self.is_offline:
            raise SessionkitError(
                "The step that asks the forge did not finish. Its log says why. Run the job again."
            )
        if key not in self.answers:
            self.answers[key] = self._answer(url, body)
        return self.answers[key]

    def forget(self, *endings: str) -> None:
        """Have questions asked again: those whose path ends in one of these ways, or with none, all."""
        for key in [] if self.is_offline else list(self.answers):
            if urlsplit(key.partition(" ")[0]).path.endswith(endings or ""):
                del self.answers[key]

    def without_token(self, text: str) -> str:
        return text.replace(self.token, REDACTED) if self.token else text

    def _answer(self, url: str, body: object) -> Answer:
        answer = self._request(url, body)
        if answer.limited_for is not None and answer.limited_for <= _LONGEST_WAIT:
            time.sleep(answer.limited_for)
            return self._request(url, body)
        return answer

    def _request(self, url: str, body: object) -> Answer:
        import requests  # noqa: PLC0415

        if not self.token.isascii() or not self.token.isprintable():
            return Answer(0, f"{TOKEN} holds a character that no token has")
        try:
            got = self._session.ask(url, self._headers, body, _SECONDS)
            is_json = "json" in got.headers.get("content-type", "")
            parsed = json.loads(self.without_token(got.text)) if is_json and got.text else ""
        except requests.Timeout:
            return Answer(0, f"it did not answer within {_SECONDS} s")
        except (OSError, ValueError) as error:
            return Answer(0, self.without_token(str(error)))
        total = got.headers.get("x-total-count", "")
        return Answer(
            got.status_code,
            parsed,
            next_page=urlsplit(got.links.get("next", {}).get("url", "")).query,
            total=int(total) if total.isdigit() else 0,
            limited_for=_limited_for(got.status_code, got.headers, got.text),
        )

    @cached_property
    def _session(self) -> "Session":
        from sessionkit.forges.connection import Session  # noqa: PLC0415

        return Session(self.server, self.token)

    def _read(self, path: str, answer: Answer, shape: type[T]) -> T:
        if not 200 <= answer.status < 300:
            raise SessionkitError(f"{self.server} could not be asked for {path}: {self._cause(answer)}")
        return self.shaped(path, answer.body, shape)

    def shaped(self, path: str, body: object, shape: type[T]) -> T:
        """Return what `path` answered as a typed value. Raises SessionkitError if it has another shape."""
        try:
            return convert(body, shape)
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
