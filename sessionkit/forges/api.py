"""This module asks a forge's HTTP API, and gives the answers as typed values.

Whatever goes wrong raises SessionkitError with its cause. That is exit status 2, and never a pass.
"""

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
MOST_PAGES = 100
PAGE_SIZE: dict[str, str | int] = {"per_page": 100, "limit": 100}  # As GitHub and Gitea call it.
_TIMEOUT_SECONDS = 20
_LONGEST_WAIT_SECONDS = 10  # A rate limit that ends this soon is waited out.
_USUAL_RATE_LIMIT_SECONDS = 60  # This is assumed where the forge does not say when its limit ends.
_LONGEST_MESSAGE = 200
_NO_ANSWER = 0


class Answer(Struct, frozen=True):
    """The outcome of one request. `status` is 0 where there was no answer, and then `body` says why."""

    status: int
    body: Any = None
    next_page: str = ""  # The query in the address of a list's next page.
    total: int = 0  # The length of the whole list, where the forge gives it.
    limited_for: float | None = None  # The seconds until a rate limit ends, if one refused the request.


class Api:
    """A client for the API at `url`, of the forge at `server`. The token goes to that origin alone.

    `permissions` says what a token needs, for error messages. A method's `shape` is the type of its result.
    Each question is asked once, and kept in `answers`. With `is_offline`, only those answers are known.
    """

    def __init__(self, server: str, url: str, permissions: str, headers: Mapping[str, str]) -> None:
        self.server = server
        self.url = url
        self.token = os.environ.get(TOKEN, "").strip()
        self.answers: dict[str, Answer] = {}
        self.is_offline = False
        self._permissions = permissions
        self._headers = dict(headers)

    def get(self, path: str, shape: type[T], **query: str | int) -> T:
        """Return the body of the answer to a GET."""
        return self._body_of(path, self.ask(path, query), shape)

    def is_refused(self, path: str, *statuses: int, **query: str | int) -> bool:
        """Return whether the answer has one of these statuses, and not because of a rate limit."""
        answer = self.ask(path, query)
        return answer.status in statuses and answer.limited_for is None

    def find(self, path: str, shape: type[T], *absent: int, **query: str | int) -> T | None:
        """Return the body of the answer, or None where it has one of the statuses in `absent`."""
        return None if self.is_refused(path, *absent, **query) else self.get(path, shape, **query)

    def whole_list(self, path: str, shape: type[list[T]], under: str = "", **query: str | int) -> list[T]:
        """Return the items of all pages. `under` is the key that holds them, if the answer has keys."""
        items: list[T] = []
        for number, page in enumerate(self.pages(path, shape, under, **query), 1):
            if number > MOST_PAGES:
                raise SessionkitError(f"{self.url}{path} has over {MOST_PAGES} pages, which is too many.")
            items += page
        return items

    def pages(
        self, path: str, shape: type[list[T]], under: str = "", **query: str | int
    ) -> Iterator[list[T]]:
        """Yield the pages of a list, for as long as the caller wants more."""
        page_query = {**query, **PAGE_SIZE}
        items_so_far = 0
        for next_number in count(2):
            answer = self.ask(path, page_query)
            page = self._page_of(path, answer, shape, under)
            yield page
            items_so_far += len(page)
            if answer.next_page:  # Only its query is followed, so the token cannot be led elsewhere.
                page_query |= dict(parse_qsl(answer.next_page))
            elif page and items_so_far < answer.total:  # Gitea does not link the pages of every list.
                page_query["page"] = next_number
            else:
                return

    def send(self, method: str, path: str, body: Mapping[str, object] | None, shape: type[T]) -> T:
        """Send what changes something on the forge, and return the answer's body. It is sent each time."""
        return self._body_of(path, self._request_patiently(method, self.url + path, body), shape)

    def query(self, url: str, body: Mapping[str, object], shape: type[T]) -> T:
        """Send a POST that only asks, as GraphQL does, and return the answer's body."""
        return self._body_of(url, self.ask(url, body=body), shape)

    def ask(self, path: str, query: Mapping[str, object] = {}, body: object = None) -> Answer:
        """Return the answer as it came, whatever its status. `path` may also be a whole address."""
        url = self.url + path if path.startswith("/") else path
        if query:
            url += f"?{urlencode(query)}"
        question = f"{url} {json.dumps(body)}"
        if question not in self.answers:
            if self.is_offline:
                raise SessionkitError(
                    "The step that asks the forge did not finish. Its log says why. Run the job again."
                )
            self.answers[question] = self._request_patiently("POST" if body else "GET", url, body)
        return self.answers[question]

    def forget(self, *endings: str) -> None:
        """Have questions asked again: those whose path ends in one of these ways, or with none given, all."""
        if self.is_offline:
            return
        for question in list(self.answers):
            url, _, _ = question.partition(" ")
            if not endings or urlsplit(url).path.endswith(endings):
                del self.answers[question]

    def typed(self, path: str, body: object, shape: type[T]) -> T:
        """Return what `path` answered as a typed value. Raises SessionkitError if it has another shape."""
        try:
            return convert(body, shape)
        except ValidationError as error:
            message = (
                f"{self.server} did not answer {path} as its kind of forge does ({error}). Check the address."
            )
            raise SessionkitError(message) from error

    def without_token(self, text: str) -> str:
        """Return the text with the token blanked out."""
        return text.replace(self.token, REDACTED) if self.token else text

    def _request_patiently(self, method: str, url: str, body: object) -> Answer:
        """Send a request, and send it once more after a rate limit that ends soon."""
        answer = self._request(method, url, body)
        if answer.limited_for is not None and answer.limited_for <= _LONGEST_WAIT_SECONDS:
            time.sleep(answer.limited_for)
            return self._request(method, url, body)
        return answer

    def _request(self, method: str, url: str, body: object) -> Answer:
        import requests  # noqa: PLC0415

        if not self.token.isascii() or not self.token.isprintable():
            return Answer(_NO_ANSWER, f"{TOKEN} holds a character that no token has")
        try:
            response = self._session.ask(method, url, self._headers, body, _TIMEOUT_SECONDS)
            text = self.without_token(response.text)
            is_json = "json" in response.headers.get("content-type", "")
            parsed = json.loads(text) if is_json and text else text
        except requests.Timeout:
            return Answer(_NO_ANSWER, f"it did not answer within {_TIMEOUT_SECONDS} s")
        except (OSError, ValueError) as error:
            return Answer(_NO_ANSWER, self.without_token(str(error)))
        total = response.headers.get("x-total-count", "")
        next_url = response.links.get("next", {}).get("url", "")
        return Answer(
            response.status_code,
            parsed,
            next_page=urlsplit(next_url).query,
            total=int(total) if total.isdigit() else 0,
            limited_for=_seconds_of_rate_limit(response.status_code, response.headers, text),
        )

    @cached_property
    def _session(self) -> "Session":
        from sessionkit.forges.connection import Session  # noqa: PLC0415

        return Session(self.server, self.token)

    def _page_of(self, path: str, answer: Answer, shape: type[list[T]], under: str) -> list[T]:
        if under and answer.status == 200:
            wrapper = self._body_of(path, answer, dict[str, Any])
            answer = replace(answer, body=wrapper.get(under, {}))  # Without that key, the shape is wrong.
        if answer.body is None:  # Gitea writes an empty list as null.
            answer = replace(answer, body=[])
        return self._body_of(path, answer, shape)

    def _body_of(self, path: str, answer: Answer, shape: type[T]) -> T:
        if not 200 <= answer.status < 300:
            raise SessionkitError(f"{self.server} could not be asked for {path}: {self._cause_of(answer)}")
        return self.typed(path, answer.body, shape)

    def _cause_of(self, failure: Answer) -> str:
        """Return why a request failed, and what to do about it."""
        if failure.status == _NO_ANSWER:
            return f"{failure.body}. Try again when it can be reached."
        if failure.limited_for is not None:
            hint = "" if self.token else f" A token in {TOKEN} raises the limit."
            return f"its rate limit is used up. Try again in {failure.limited_for:.0f} s.{hint}"
        cause = f"it answered {failure.status}"
        if isinstance(failure.body, dict) and (message := str(failure.body.get("message", ""))):
            cause += f" ({message[:_LONGEST_MESSAGE]})"
        if failure.status not in (401, 403, 404):
            return f"{cause}. Try again later."
        if self.token:
            return f"{cause}. Check the address, and that {TOKEN} is valid and has {self._permissions}."
        return f"{cause}. Set {TOKEN} to a token with {self._permissions}."


@contextlib.contextmanager
def git_signed_in(server: str, token: str) -> Iterator[None]:
    """Have git send the token, to that server alone. The token is in no file and on no command line."""
    settings = []
    if token and server:
        key = f"http.{server.rstrip('/')}/.extraheader"
        credentials = b64encode(f"x-access-token:{token}".encode()).decode()
        # The empty value drops a header that the checkout left behind: GitHub rejects a request with two.
        settings = [(key, ""), (key, f"AUTHORIZATION: basic {credentials}")]
    before = dict(os.environ)
    os.environ.update(settings_added(*settings))
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _seconds_of_rate_limit(status: int, headers: Mapping[str, str], text: str) -> float | None:
    """Return how long a rate limit will last, or None if the answer is not a refusal because of one."""
    if status not in (403, 429):
        return None
    retry_after = headers.get("retry-after", "")
    if retry_after.isdigit():
        return int(retry_after)
    resets_at = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and resets_at.isdigit():
        return max(1, int(resets_at) - time.time())
    if status == 429 or "rate limit" in text.lower():
        return _USUAL_RATE_LIMIT_SECONDS
    return None
