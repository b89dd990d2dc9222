"""What a forge must be able to tell, and the part of that which GitHub and Gitea tell alike."""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.api import Api
from sessionkit.local.clock import utc

Sha = Annotated[str, Meta(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]
Verdict = Literal["approve", "changes", "comment"]
State = Literal["success", "pending", "failure", "error"]
NOBODY = "ghost"  # What both forges call a user who was deleted.
_LOG_LAGS_BY = 6  # Seconds. A forge logs a push a little after it has taken it.


class PullRequest(Struct, frozen=True, kw_only=True):
    """A pull request as it stands. People are logins, and times are as in records."""

    url: str
    number: int
    title: str
    description: str
    author: str
    is_by_a_bot: bool
    target: str
    lands_on: str  # The target or, in one of GitHub's own stacks, the target of the lowest pull request.
    default_branch: str
    source: str | None  # OWNER/REPO of the branch. None if that is gone, or if it was pushed to no branch.
    is_from_a_fork: bool  # Then someone who may not write to the repository may have pushed it.
    branch: str
    head: str
    is_open: bool
    opened_at: str
    updated_at: str
    merge: str | None = None  # The target, just after it was merged.
    merged_at: str = ""
    merged_by: str = ""
    left_at: str = ""  # A commit of the target that holds none of its work.


class Push(Struct, frozen=True):
    """A branch was moved to `head`. `by` is the pusher if it `is_certain`, and else at most a suspect."""

    head: str
    at: str
    by: str | None = None
    is_certain: bool = False
    before: str | None = None  # Where the branch stood, if the log says so.


class Status(Struct, frozen=True):
    """What has been reported on a commit under one name."""

    name: str
    state: str
    text: str
    at: str


class Thread(Struct):
    """A comment on a line, or on a whole file, and its replies."""

    by: str
    text: str
    path: str
    line: int | None
    quote: str
    replies: list[tuple[str, str]] = []


class Review(Struct, kw_only=True):
    """A submitted review. The last two fields are filled in only where it approves or requests changes."""

    id: int
    by: str
    verdict: Verdict
    at: str
    text: str
    threads: list[Thread] = []
    is_a_person: bool = True
    is_dismissed: bool = False
    seen: str | None = None  # The head that the reviewer was shown, if that can be established.
    earlier_target: str | None = None  # The target that they compared it with, if that was changed since.


class User(Struct, frozen=True):
    login: str = NOBODY
    id: int = 0
    type: str = "User"

    @property
    def is_a_person(self) -> bool:
        return (
            self.id > 0
            and self.login.lower() != NOBODY
            and self.type != "Bot"
            and not self.login.endswith("[bot]")
        )


class RepositoryRow(Struct):
    full_name: str
    default_branch: str = ""


class _Base(Struct):
    ref: str
    sha: Sha
    repo: RepositoryRow


class _Head(Struct):
    ref: str
    sha: Sha
    repo: RepositoryRow | None


class _StackBase(Struct):
    ref: str


class _Stack(Struct):
    base: _StackBase


class _Pull(Struct):
    number: int
    title: str
    state: Literal["open", "closed"]
    base: _Base
    head: _Head
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None
    merge_commit_sha: str | None
    body: str | None = None
    user: User | None = None
    merged_by: User | None = None
    merge_base: str | None = None
    stack: _Stack | None = None


class _ListedHead(Struct):
    sha: str


class _Listed(Struct):
    head: _ListedHead


class _Status(Struct):
    context: str
    updated_at: datetime
    description: str | None
    state: str = ""
    status: str = ""  # Gitea's word for the state.


class _Commit(Struct):
    author: User | None


class Forge(ABC):
    """One repository on a forge. `name` is OWNER/REPO."""

    pulls: ClassVar[str]  # The word before a pull request's number in its address.
    permissions: ClassVar[str]  # What a token needs, to end a sentence.
    headers: ClassVar[dict[str, str]]
    commits: ClassVar[str]  # Where one commit is asked for, under the repository.
    push_logs: ClassVar[tuple[str, ...]]  # How the paths end that `logged_pushes` asks.

    def __init__(self, server: str, api_url: str, name: str) -> None:
        self.api, self.name = Api(server, api_url, self.permissions, self.headers), name
        self.path = f"/repos/{name}"

    @abstractmethod
    def reviews(self, pull: PullRequest) -> list[Review]:
        """Return the reviews that were submitted, oldest first."""

    @abstractmethod
    def earlier_targets(self, pull: PullRequest) -> list[str]:
        """Return the branches that the pull request was moved away from."""

    @abstractmethod
    def may_write(self, login: str) -> bool:
        """Return whether this user may push to the repository now."""

    @abstractmethod
    def logged_pushes(self, pull: PullRequest, *, since_opening: bool) -> list[Push]:
        """Return what the forge has logged so far of the pushes to the pull request, oldest first.

        With `since_opening`, it need not go further back than the push that the pull request was opened on.
        """

    @abstractmethod
    def pushes_to(self, branch: str, since: str) -> list[Push]:
        """Return the pushes to a branch of this repository, from the last one before `since` or earlier."""

    @abstractmethod
    def landed_by(self, commit: str) -> int | None:
        """Return the number of the merged pull request that put the commit on its branch."""

    def pull_request(self, number: int) -> PullRequest:
        return self._pull_request(self.api.get(f"{self.path}/pulls/{number}", _Pull))

    def open_pull_requests(self, head: str | None = None) -> list[PullRequest]:
        """Return all that are open, or those at one commit. No forge can be asked that of a fork's commit."""
        path = f"{self.path}/pulls"
        # Only those are read in full, so that a broken pull request holds up no other.
        heads = [each.head.sha for each in self.api.pages(path, list[_Listed], state="open")]
        rows = self.api.pages(path, list[Any], state="open")
        wanted = [row for row, at in zip(rows, heads, strict=True) if at and head in (None, at)]
        return [self._pull_request(row) for row in self.api.shaped(path, wanted, list[_Pull])]

    def has_changed(self, pull: PullRequest) -> bool:
        """Ask again, and return whether the pull request has had a push, a new target, a review or an end."""
        path = f"{self.path}/pulls/{pull.number}"

        def summary(of: PullRequest) -> tuple[object, ...]:
            reviews = self.api.pages(f"{path}/reviews", list[dict[str, Any]])
            deciding = [each for each in reviews if not str(each.get("state")).startswith("COMMENT")]
            verdicts = [(each.get("id"), each.get("state"), each.get("dismissed")) for each in deciding]
            return of.head, of.target, of.lands_on, of.is_open, verdicts

        before = summary(pull)
        self.api.forget(path, f"{path}/reviews")
        return summary(self.pull_request(pull.number)) != before

    def pushes(self, pull: PullRequest, *, since_opening: bool = False) -> list[Push]:
        """Return the pushes that led to the head, oldest first. The last is the head's.

        Raises SessionkitError where the forge keeps a log, and that does not reach the head.
        """
        logged = self.logged_pushes(pull, since_opening=since_opening)
        for _ in range(_LOG_LAGS_BY):
            if self.api.is_offline or not _is_behind(logged, pull):
                break
            time.sleep(1)
            self.api.forget(*self.push_logs)
            logged = self.logged_pushes(pull, since_opening=since_opening)
        heads = [push.head for push in logged]
        if pull.head in heads:
            return _without_gaps(logged[: len(heads) - heads[::-1].index(pull.head)])
        if pull.is_open and any(push.is_certain for push in logged):
            raise SessionkitError(
                f"{self.api.server} has not logged who pushed {pull.head[:12]} to {pull.url}. "
                "Try again. If this stays, push any commit."
            )
        return _without_gaps([*logged, Push(pull.head, pull.updated_at)])

    def author_of(self, commit: str) -> str | None:
        """Return the login that the forge matches to the email of the commit's author."""
        brief: dict[str, str | int] = {"per_page": 1, "files": "false", "stat": "false"}
        found = self.api.find(f"{self.path}/{self.commits}/{commit}", _Commit, 404, 422, **brief)
        return found.author.login if found and found.author else None

    def statuses(self, commit: str) -> list[Status]:
        """Return the newest status under each name."""
        rows = self.api.pages(f"{self.path}/commits/{commit}/status", list[_Status], "statuses")
        return [
            Status(row.context, row.state or row.status, row.description or "", moment(row.updated_at))
            for row in rows
        ]

    def set_status(self, commit: str, name: str, state: State, text: str, link: str | None = None) -> None:
        # GitHub takes 140 characters, and none that needs four bytes.
        body = {"context": name, "state": state, "description": re.sub("[^\0-\uffff]", "?", text)[:140]}
        self.api.post(
            f"{self.path}/statuses/{commit}", body | ({"target_url": link} if link else {}), dict[str, Any]
        )

    def head_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"

    def _pull_request(self, row: _Pull) -> PullRequest:
        author = row.user or User()
        # Gitea also takes a push to refs/for/BRANCH, from anyone, and then there is no branch.
        source = row.head.repo.full_name if row.head.repo and not row.head.ref.startswith("refs/") else None
        if not row.base.repo.default_branch:
            raise SessionkitError(
                f"{self.api.server} did not say which branch of {self.name} is the default."
            )
        return PullRequest(
            url=f"{self.api.server}/{self.name}/{self.pulls}/{row.number}",
            number=row.number,
            title=row.title,
            description=row.body or "",
            author=author.login,
            is_by_a_bot=not author.is_a_person,
            target=row.base.ref,
            lands_on=row.stack.base.ref if row.stack else row.base.ref,
            default_branch=row.base.repo.default_branch,
            source=source,
            is_from_a_fork=source != row.base.repo.full_name,
            branch=row.head.ref,
            head=row.head.sha,
            is_open=row.state == "open",
            opened_at=moment(row.created_at),
            updated_at=moment(row.updated_at),
            merge=row.merge_commit_sha if row.merged_at else None,
            merged_at=moment(row.merged_at),
            merged_by=(row.merged_by or User()).login,
            left_at=row.merge_base or row.base.sha,
        )


def _is_behind(logged: list[Push], pull: PullRequest) -> bool:
    """Return whether the log may yet say who pushed the head."""
    own = [push for push in logged if push.head == pull.head]
    if not pull.is_open or not logged or any(push.is_certain for push in own):
        return False
    if not own:
        return any(push.is_certain for push in logged)
    return pull.source is not None and utc(time.time() - _LOG_LAGS_BY) < own[-1].at <= utc(time.time() + 1)


def _without_gaps(logged: Iterable[Push]) -> list[Push]:
    """Add a push by nobody known wherever one began at a commit that the log does not have."""
    pushes: list[Push] = []
    for push in logged:
        if push.before and all(push.before != earlier.head for earlier in pushes):
            pushes.append(Push(push.before, push.at))
        pushes.append(push)
    return pushes


def moment(time: datetime | None) -> str:
    return utc(time.timestamp()) if time else ""


def line_of(hunk: str, line: int | None) -> tuple[int | None, str]:
    """A comment's line in the head, and its text. The comment is on the hunk's last line.

    With no `line` that is a removed one, which stands for the line that now follows it.
    """
    heading, *lines = hunk.rstrip("\n").split("\n")
    start = re.match(r"@@ -\S+ \+(\d{1,8})", heading)
    if line or not start:
        return line, lines[-1][1:].strip() if lines else ""
    return max(1, int(start[1]) + sum(each[:1] in " +" for each in lines)), ""
