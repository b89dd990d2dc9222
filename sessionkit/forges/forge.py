"""This module says what a forge must be able to tell, and holds the part that GitHub and Gitea tell alike.

`gitea.py` and `github_api.py` supply the rest. People are logins, and times are UTC strings as in records, so
they can be compared as text.
"""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from msgspec import Meta, Struct

from sessionkit.discipline.advice import COMMAND_WORD
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import is_a_team, is_listed
from sessionkit.discipline.owners import Dialect
from sessionkit.forges.api import Api
from sessionkit.local.clock import utc

Sha = Annotated[str, Meta(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]
ReviewVerdict = Literal["approve", "changes", "comment"]
State = Literal["success", "pending", "failure", "error"]
DELETED_USER = "ghost"  # Both forges give a deleted user this login.
LONGEST_STATUS = 140  # GitHub takes no more characters in a status's text.
_FOUR_BYTE_CHARACTER = "[^\0-\uffff]"  # Nor does it take one of these.
_LOG_LAG_SECONDS = 6  # A forge logs a push a little after it has taken it.


class PullRequest(Struct, frozen=True, kw_only=True):
    """A pull request as it stands."""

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
    merge: str | None = None  # The target's tip just after the merge. None if it has not been merged.
    merged_at: str = ""
    merged_by: str = ""
    older_target_tip: str = ""  # A commit of the target that holds none of the pull request's work.
    comment_count: int | None = None  # GitHub leaves it out of a list.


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


class Protection(Struct, frozen=True, kw_only=True):
    """What the forge itself demands of a merge into a branch. None is what the token may not see."""

    statuses: tuple[str, ...]  # The names of those that are required. On Gitea they are patterns.
    approvals: int | None
    dismisses_stale_approvals: bool | None


class Post(Struct, frozen=True, kw_only=True):
    """Something that a person wrote on a pull request, and that any writer could have edited since."""

    id: int
    by: str
    text: str
    at: str
    updated_at: str
    node_id: str = ""  # Its name in GitHub's GraphQL.


class IssueComment(Post, frozen=True, kw_only=True):
    """A comment in a pull request's conversation, which is no part of a review."""

    is_a_person: bool
    url: str


class Suggestion(Post, frozen=True, kw_only=True):
    """A comment that suggests new text for some lines, which are numbered as in `commit`."""

    commit: str
    path: str
    first_line: int
    last_line: int


class Reply(NamedTuple):
    by: str
    text: str


class Thread(Struct):
    """A comment on a line, or on a whole file, and its replies. `quote` is the text of that line."""

    by: str
    text: str
    path: str
    line: int | None
    quote: str
    replies: list[Reply] = []


class Review(Struct, kw_only=True):
    """A submitted review. What was seen can be relied on only where it approves or requests changes."""

    id: int
    by: str
    verdict: ReviewVerdict
    at: str
    text: str
    threads: list[Thread] = []
    suggestions: list[Suggestion] = []
    is_an_accept: bool = False  # It was given in a comment, as the opener's Approve has to be.
    is_a_person: bool = True
    is_dismissed: bool = False
    head_seen: str | None = None  # The head that the reviewer was shown, if that can be established.
    earlier_target: str | None = None  # The target that they compared it with, if that was changed since.
    head_with_suggestions: str | None = None  # A later head that only applies the reviewer's suggestions.

    @property
    def last_head_seen(self) -> str | None:
        """The newest head of which the reviewer has seen every line."""
        return self.head_with_suggestions or self.head_seen


class User(Struct, frozen=True):
    """A user as either API gives one. `User()` stands for one who was deleted."""

    login: str = DELETED_USER
    id: int = 0
    type: str = "User"

    @property
    def is_a_person(self) -> bool:
        """Whether it is neither a bot, nor one of the forge's own accounts, nor a deleted user."""
        return (
            self.id > 0
            and self.login.lower() != DELETED_USER
            and self.type != "Bot"
            and not self.login.endswith("[bot]")
        )


class RepositoryRow(Struct):
    """A repository as either API gives one."""

    full_name: str
    default_branch: str = ""


class CommentRow(Struct, kw_only=True):
    """A comment as either API gives one."""

    id: int
    created_at: datetime
    updated_at: datetime
    body: str = ""
    user: User | None = None
    html_url: str = ""
    node_id: str = ""

    def as_comment(self) -> IssueComment:
        user = self.user or User()
        return IssueComment(
            id=self.id,
            by=user.login,
            text=self.body,
            at=record_time(self.created_at),
            updated_at=record_time(self.updated_at),
            node_id=self.node_id,
            is_a_person=user.is_a_person,
            url=self.html_url,
        )


# These are the shapes of the APIs' other answers, with only the fields that are read.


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
    comments: int | None = None


class _ListedHead(Struct):
    sha: str


class _ListedPull(Struct):
    head: _ListedHead
    updated_at: datetime


class _Status(Struct):
    context: str
    updated_at: datetime
    description: str | None
    state: str = ""
    status: str = ""  # Gitea's word for the state.


class _Commit(Struct):
    author: User | None


class Forge(ABC):
    """One repository on a forge. `name` is OWNER/REPO.

    Each method raises SessionkitError if the forge cannot be asked, or answers in a shape that is not known.
    """

    dialect: ClassVar[Dialect]  # How it reads a CODEOWNERS file.
    pull_request_word: ClassVar[str]  # The word before a pull request's number in its address.
    permissions: ClassVar[str]  # What a token needs, to end a sentence.
    headers: ClassVar[dict[str, str]]
    protection_page: ClassVar[str]  # Where people protect a branch, under the repository's address.
    commits_path: ClassVar[str]  # Where one commit is asked for, under the repository.
    push_log_endings: ClassVar[tuple[str, ...]]  # How the paths end that `logged_pushes` asks for.
    last_updated_first: ClassVar[dict[str, str]]  # The query that sorts a list of pull requests so.

    def __init__(self, server: str, api_url: str, name: str) -> None:
        self.api = Api(server, api_url, self.permissions, self.headers)
        self.name = name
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
    def writers(self) -> list[str]:
        """Return the logins of everyone who may push to the repository now."""

    @abstractmethod
    def members_of(self, team: str) -> list[str]:
        """Return the logins in the team ORG/NAME. One that cannot be read is an error, and never empty."""

    @abstractmethod
    def own_login(self) -> str:
        """Return the login under which the token writes."""

    @abstractmethod
    def comments(self, number: int) -> list[IssueComment]:
        """Return the comments in a pull request's conversation, oldest first."""

    @abstractmethod
    def was_edited(self, post: Post) -> bool:
        """Return whether anyone has changed the text since it was posted."""

    @abstractmethod
    def protection_of(self, branch: str) -> Protection:
        """Return what the forge itself demands of a merge into the branch."""

    @abstractmethod
    def job_reports(self, commit: str, job: str, woken_by: int | None) -> list[Status]:
        """Return what each run of a workflow's job on this commit reported, in a line titled as the job is.

        One that is under way is `pending`, and one that ended with no such line is an `error`. One that was
        skipped, or that waits for a maintainer to allow it, is left out. `woken_by` is the id of a run that
        has just ended, if that is why the question is asked.
        """

    @abstractmethod
    def _shown_with(self, pull: PullRequest, comment: IssueComment) -> tuple[str | None, str | None]:
        """Return the head when the comment was written, or None, and the target if that has changed since."""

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
        """Return the number of the merged pull request that put the commit on its branch, or None."""

    @abstractmethod
    def was_merged_at(self, head: str, owner: str, branch: str) -> bool:
        """Return whether a pull request was lately merged at this head. Its owner and branch may be empty."""

    def default_branch(self) -> str:
        """Return the name of the repository's default branch."""
        return self.api.get(self.path, RepositoryRow).default_branch

    def pull_request(self, number: int) -> PullRequest:
        """Return the pull request with this number, open or not."""
        return self._pull_request_from(self.api.get(f"{self.path}/pulls/{number}", _Pull))

    def open_pull_requests(self, head: str | None = None) -> list[PullRequest]:
        """Return all the open pull requests, or those at one commit."""
        # No forge can be asked for those at a fork's commit, so all are listed. Only the wanted ones are read
        # in full, so that a broken pull request holds up no other.
        path = f"{self.path}/pulls"
        heads = [row.head.sha for row in self.api.whole_list(path, list[_ListedPull], state="open")]
        rows = self.api.whole_list(path, list[Any], state="open")
        wanted = [
            row for row, its_head in zip(rows, heads, strict=True) if its_head and head in (None, its_head)
        ]
        return [self._pull_request_from(row) for row in self.api.typed(path, wanted, list[_Pull])]

    def closed_since(self, time: str) -> list[PullRequest]:
        """Return the closed pull requests on which anything has happened after that time."""
        path = f"{self.path}/pulls"
        pulls: list[PullRequest] = []
        for page in self.api.pages(path, list[Any], state="closed", **self.last_updated_first):
            times = [record_time(row.updated_at) for row in self.api.typed(path, page, list[_ListedPull])]
            recent = [row for row, at in zip(page, times, strict=True) if at > time and row["head"]["sha"]]
            pulls += map(self._pull_request_from, self.api.typed(path, recent, list[_Pull]))
            if any(at <= time for at in times):
                break
        return pulls

    def has_changed(self, pull: PullRequest) -> bool:
        """Ask again, and return whether anything that a verdict rests on has happened to the pull request."""
        path = f"{self.path}/pulls/{pull.number}"

        def what_decides(version: PullRequest) -> tuple[object, ...]:
            reviews = self.api.whole_list(f"{path}/reviews", list[dict[str, Any]])
            deciding = [review for review in reviews if not str(review.get("state")).startswith("COMMENT")]
            verdicts = [
                (review.get("id"), review.get("state"), review.get("dismissed")) for review in deciding
            ]
            return (
                version.head,
                version.target,
                version.lands_on,
                version.is_open,
                version.description,
                verdicts,
            )

        def commands() -> list[IssueComment]:
            return [comment for comment in self.comments(pull.number) if COMMAND_WORD in comment.text.lower()]

        before = what_decides(pull)
        self.api.forget(path, f"{path}/reviews")
        now = self.pull_request(pull.number)
        if what_decides(now) != before:
            return True
        if now.updated_at == pull.updated_at and pull.comment_count in (None, now.comment_count):
            return False
        commands_before = commands()
        self._forget_comments(pull.number)
        return commands() != commands_before

    def is_among(self, login: str, names: Iterable[str]) -> bool:
        """Return whether a list of people has this login, or a team of theirs. Teams are asked last."""
        names = tuple(names)
        teams = [name.removeprefix("@") for name in names if is_a_team(name)]
        return is_listed(login, names) or any(
            is_listed(login, tuple(self.members_of(team))) for team in teams
        )

    def as_review(self, pull: PullRequest, comment: IssueComment, text: str) -> Review:
        """Return an approval, with this text, of what the pull request held when the comment was written."""
        head, earlier_target = self._shown_with(pull, comment)
        return Review(
            id=-comment.id,  # Reviews and comments are numbered apart.
            by=comment.by,
            verdict="approve",
            at=comment.at,
            text=text,
            is_an_accept=True,
            head_seen=head,
            earlier_target=earlier_target,
        )

    def open_pull_request(self, head: str, target: str, title: str, description: str) -> PullRequest:
        """Open a pull request, and return it. `head` is a branch, or for a fork's, OWNER:BRANCH."""
        body = {"head": head, "base": target, "title": title, "body": description}
        return self._pull_request_from(self.api.send("POST", f"{self.path}/pulls", body, _Pull))

    def describe(self, number: int, description: str) -> None:
        """Give a pull request a new description."""
        self.api.send("PATCH", f"{self.path}/pulls/{number}", {"body": description}, dict[str, Any])

    def add_comment(self, number: int, text: str) -> None:
        """Add a comment to a pull request's conversation."""
        self.api.send("POST", f"{self.path}/issues/{number}/comments", {"body": text}, dict[str, Any])
        self._forget_comments(number)

    def edit_comment(self, number: int, comment: IssueComment, text: str) -> None:
        """Give one of a pull request's comments a new text."""
        self.api.send("PATCH", f"{self.path}/issues/comments/{comment.id}", {"body": text}, dict[str, Any])
        self._forget_comments(number)

    def delete_comment(self, number: int, comment: IssueComment) -> None:
        """Delete one of a pull request's comments."""
        self.api.send("DELETE", f"{self.path}/issues/comments/{comment.id}", None, object)
        self._forget_comments(number)

    def pushes(self, pull: PullRequest, *, since_opening: bool = False) -> list[Push]:
        """Return the pushes that led to the head, oldest first. The last is the head's.

        Raises SessionkitError where the forge keeps a log, and that does not reach the head.
        """
        logged = self._wait_for_the_log(pull, since_opening)
        indexes_of_head = [index for index, push in enumerate(logged) if push.head == pull.head]
        if indexes_of_head:
            return _without_gaps(logged[: indexes_of_head[-1] + 1])
        if pull.is_open and any(push.is_certain for push in logged):
            raise SessionkitError(
                f"{self.api.server} has not logged who pushed {pull.head[:12]} to {pull.url}. "
                "Try again. If this stays, push any commit."
            )
        return _without_gaps([*logged, Push(pull.head, pull.updated_at)])

    def author_of(self, commit: str) -> str | None:
        """Return the login that the forge matches to the email of the commit's author, or None."""
        without_the_diff: dict[str, str | int] = {"per_page": 1, "files": "false", "stat": "false"}
        row = self.api.find(
            f"{self.path}/{self.commits_path}/{commit}", _Commit, 404, 422, **without_the_diff
        )
        return row.author.login if row and row.author else None

    def statuses(self, commit: str) -> list[Status]:
        """Return the commit's newest status under each name."""
        rows = self.api.whole_list(f"{self.path}/commits/{commit}/status", list[_Status], "statuses")
        return [
            Status(row.context, row.state or row.status, row.description or "", record_time(row.updated_at))
            for row in rows
        ]

    def set_status(self, commit: str, name: str, state: State, text: str, link: str | None = None) -> None:
        """Set a status on the commit. Its text is cut to what a forge takes."""
        body = {"context": name, "state": state, "description": as_status_text(text)}
        if link:
            body["target_url"] = link
        self.api.send("POST", f"{self.path}/statuses/{commit}", body, dict[str, Any])

    def head_ref(self, number: int) -> str:
        """Return the ref under which the repository has a pull request's head, even a fork's."""
        return f"refs/pull/{number}/head"

    def _forget_comments(self, number: int) -> None:
        self.api.forget(f"/issues/{number}/comments", f"/issues/{number}/timeline")

    def _head_before(self, pull: PullRequest, time: str) -> str | None:
        """Return where the log of pushes had the branch before that second, or None if it does not say."""
        pushes = self.pushes(pull, since_opening=True)
        earlier = [push for push in pushes if push.at < time]
        if earlier:
            return earlier[-1].head
        has_had_one_head = len({push.head for push in pushes}) == 1 and pushes[0].at <= time
        return pull.head if has_had_one_head and pushes[0].is_certain else None

    def _wait_for_the_log(self, pull: PullRequest, since_opening: bool) -> list[Push]:
        """Return the logged pushes, after waiting a few seconds if the newest may still be on its way."""
        logged = self.logged_pushes(pull, since_opening=since_opening)
        for _ in range(_LOG_LAG_SECONDS):
            if self.api.is_offline or not _may_be_behind(logged, pull):
                break
            time.sleep(1)
            self.api.forget(*self.push_log_endings)
            logged = self.logged_pushes(pull, since_opening=since_opening)
        return logged

    def _pull_request_from(self, row: _Pull) -> PullRequest:
        author = row.user or User()
        # Gitea also takes a push to refs/for/BRANCH, from anyone, and then there is no branch.
        source = row.head.repo.full_name if row.head.repo and not row.head.ref.startswith("refs/") else None
        if not row.base.repo.default_branch:
            raise SessionkitError(
                f"{self.api.server} did not say which branch of {self.name} is the default."
            )
        return PullRequest(
            url=f"{self.api.server}/{self.name}/{self.pull_request_word}/{row.number}",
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
            opened_at=record_time(row.created_at),
            updated_at=record_time(row.updated_at),
            merge=row.merge_commit_sha if row.merged_at else None,
            merged_at=record_time(row.merged_at),
            merged_by=login_of(row.merged_by),
            older_target_tip=row.merge_base or row.base.sha,
            comment_count=row.comments,
        )


def as_status_text(text: str) -> str:
    """Return the text as a forge takes it in a status: short, and without characters such as emoji."""
    plain = re.sub(_FOUR_BYTE_CHARACTER, "?", text)
    return plain if len(plain) <= LONGEST_STATUS else f"{plain[: LONGEST_STATUS - 1]}…"


def login_of(user: User | None) -> str:
    """Return the user's login, or that of a deleted user where the API gave none."""
    return user.login if user else DELETED_USER


def record_time(moment: datetime | None) -> str:
    """Return the time as records spell it, or an empty string for None."""
    return utc(moment.timestamp()) if moment else ""


def commented_line(hunk: str, line: int | None) -> tuple[int | None, str]:
    """Return the number that a comment's line has in the head, and that line's text.

    A forge gives the diff hunk that ends at the comment, and its `line`. With no `line`, the comment is on a
    removed one. It then goes to the line that now follows there, with no text.
    """
    heading, *rows = hunk.rstrip("\n").split("\n")
    start_in_head = re.match(r"@@ -\S+ \+(\d{1,8})", heading)
    if line or not start_in_head:
        text = rows[-1][1:].strip() if rows else ""  # A row begins with its sign.
        return line, text
    rows_in_head = [row for row in rows if not row or row.startswith((" ", "+"))]
    return max(1, int(start_in_head[1]) + len(rows_in_head)), ""


def _may_be_behind(logged: list[Push], pull: PullRequest) -> bool:
    """Return whether the log may yet say who pushed the head."""
    of_the_head = [push for push in logged if push.head == pull.head]
    if not pull.is_open or not logged or any(push.is_certain for push in of_the_head):
        return False
    if not of_the_head:
        return any(push.is_certain for push in logged)  # The forge does keep a log of this branch.
    is_recent = utc(time.time() - _LOG_LAG_SECONDS) < of_the_head[-1].at <= utc(time.time() + 1)
    return pull.source is not None and is_recent


def _without_gaps(logged: Iterable[Push]) -> list[Push]:
    """Return the pushes, with one by nobody known before each that began at a commit which the log lacks."""
    pushes: list[Push] = []
    for push in logged:
        if push.before and all(push.before != earlier.head for earlier in pushes):
            pushes.append(Push(push.before, push.at))
        pushes.append(push)
    return pushes
