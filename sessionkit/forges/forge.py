"""What a forge must be able to tell, and the part of that which GitHub and Gitea tell alike."""

import re
from abc import ABC, abstractmethod
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from sessionkit.forges.api import Api
from sessionkit.local.clock import utc

Sha = Annotated[str, Meta(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]
Verdict = Literal["approve", "changes", "comment"]
NOBODY = "ghost"  # What both forges call a user who was deleted.


class PullRequest(Struct, frozen=True, kw_only=True):
    """People are logins. Times are as in records."""

    url: str
    number: int
    title: str
    description: str
    author: str
    target: str
    branch: str
    head: str
    opened_at: str
    updated_at: str
    merge: str | None = None  # The target, just after it was merged.
    merged_at: str = ""
    merged_by: str = ""
    left_at: str = ""  # A commit of the target that holds none of its work.


class Thread(Struct):
    """A comment on a line, or on a whole file, and its replies."""

    by: str
    text: str
    path: str
    line: int | None
    quote: str
    replies: list[tuple[str, str]] = []


class Review(Struct, kw_only=True):
    """The rest of it is filled in only where it approves or requests changes."""

    id: int
    by: str
    verdict: Verdict
    at: str
    text: str
    threads: list[Thread] = []
    is_a_person: bool = True
    is_dismissed: bool = False
    may_write: bool | None = False  # None where the forge will not say.
    seen: str | None = None  # The head that the reviewer was shown, if that can be established.
    is_retargeted: bool = False  # Since this review. The same goes for the title or the description.
    is_reworded: bool = False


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


class _Side(Struct):
    ref: str
    sha: Sha


class _Pull(Struct):
    number: int
    title: str
    base: _Side
    head: _Side
    created_at: datetime
    updated_at: datetime
    body: str | None = None
    user: User | None = None
    merged_at: datetime | None = None
    merged_by: User | None = None
    merge_commit_sha: str | None = None
    merge_base: str | None = None


class _Signature(Struct):
    email: str = ""


class _Message(Struct):
    author: _Signature | None = None


class _Commit(Struct):
    sha: Sha
    commit: _Message
    author: User | None = None


class Forge(ABC):
    """One repository. `name` is OWNER/REPO. A subclass overrides what its forge tells otherwise."""

    pulls: ClassVar[str]  # The word before a pull request's number in its address.

    def __init__(self, api: Api, name: str) -> None:
        self.api, self.name = api, name
        self.path = f"/repos/{name}"

    @abstractmethod
    def reviews(self, pull: PullRequest) -> list[Review]:
        """Those that were submitted, oldest first."""

    @abstractmethod
    def landed_by(self, commit: str) -> int | None:
        """The number of the merged pull request that put the commit on its branch."""

    def pull_request(self, number: int) -> PullRequest:
        found = self.api.get(f"{self.path}/pulls/{number}", _Pull)
        return PullRequest(
            url=f"{self.api.server}/{self.name}/{self.pulls}/{number}",
            number=number,
            title=found.title,
            description=found.body or "",
            author=(found.user or User()).login,
            target=found.base.ref,
            branch=found.head.ref,
            head=found.head.sha,
            opened_at=moment(found.created_at),
            updated_at=moment(found.updated_at),
            merge=found.merge_commit_sha if found.merged_at else None,
            merged_at=moment(found.merged_at),
            merged_by=(found.merged_by or User()).login,
            left_at=found.merge_base or found.base.sha,
        )

    def commits(self, pull: PullRequest) -> dict[str, tuple[str, str]]:
        """Each one's author: their email, and their login or nothing."""
        query = {"files": "false", "verification": "false"}
        return {
            each.sha: (
                (each.commit.author or _Signature()).email.lower(),
                each.author.login if each.author else "",
            )
            for each in self.api.pages(f"{self.path}/pulls/{pull.number}/commits", list[_Commit], **query)
        }

    def set_status(self, commit: str, context: str, state: str, words: str) -> None:
        """`state` is success, failure or error."""
        body = {"context": context, "state": state, "description": words[:140]}
        self.api.post(f"{self.path}/statuses/{commit}", body, dict[str, Any])

    def head_ref(self, number: int) -> str:
        return f"refs/pull/{number}/head"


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
