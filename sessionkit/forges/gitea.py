"""Gitea, and Forgejo, which has the same API."""

import re
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, ClassVar, Literal

from msgspec import DecodeError, Struct, json

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.api import MOST_PAGES, PAGE_SIZE, T
from sessionkit.forges.forge import (
    Forge,
    PullRequest,
    Push,
    Review,
    Sha,
    Thread,
    User,
    Verdict,
    line_of,
    moment,
)

_VERDICTS: dict[str, Verdict] = {"APPROVED": "approve", "REQUEST_CHANGES": "changes", "COMMENT": "comment"}
_MAY_WRITE = ("write", "admin", "owner")
_FEED_LAGS_BY = timedelta(seconds=2)
_OLDEST_PUSH = timedelta(days=30)  # Before a pull request was opened. The feed is read no further back.


class _Review(Struct):
    id: int
    state: Literal["APPROVED", "REQUEST_CHANGES", "COMMENT", "PENDING", "REQUEST_REVIEW", ""]
    submitted_at: datetime
    commit_id: str
    dismissed: bool
    user: User | None
    body: str = ""
    comments_count: int = 0


class _Comment(Struct):
    id: int
    body: str
    path: str
    pull_request_review_id: int
    user: User | None = None
    diff_hunk: str = ""
    position: int = 0
    original_position: int = 0


class _Event(Struct):
    id: int
    type: str
    created_at: datetime
    user: User | None = None
    body: str = ""
    review_id: int = 0
    old_ref: str = ""


_Timeline: Any = list[_Event] | None


class _PushedCommits(Struct):
    is_force_push: bool
    commit_ids: list[Sha] | None


class _Activity(Struct):
    id: int
    op_type: str
    ref_name: str
    content: str
    created: datetime
    act_user: User | None


class _HeadCommit(Struct):
    Sha1: Sha


class _PushedHead(Struct):
    HeadCommit: _HeadCommit | None
    CompareURL: str


class _Team(Struct):
    id: int
    units_map: dict[str, str] | None


class _Number(Struct):
    number: int


class _Permission(Struct):
    permission: str


class Gitea(Forge):
    pulls = "pulls"
    permissions = "read:repository and read:issue, and write:repository to post a status or to record"
    headers: ClassVar[dict[str, str]] = {"Accept": "application/json"}
    commits = "git/commits"
    push_logs = ("/activities/feeds", "/timeline")

    def landed_by(self, commit: str) -> int | None:
        found = self.api.find(f"{self.path}/commits/{commit}/pull", _Number, 404)
        return found.number if found else None

    def reviews(self, pull: PullRequest) -> list[Review]:
        path = f"{self.path}/pulls/{pull.number}/reviews"
        rows = [row for row in self.api.pages(path, list[_Review]) if row.state in _VERDICTS]
        events = self._timeline(pull) if rows else []
        # A review that began as a draft is dated from the draft. The timeline has when it was submitted.
        submissions = {event.review_id: event for event in events if event.type == "review"}
        given = [_review(row, submissions.get(row.id), events) for row in rows]
        given.sort(
            key=lambda review: (review.at, submissions[review.id].id if review.id in submissions else 0)
        )
        last = {review.by: review for review in given if review.verdict != "comment"}
        dismissed = {event.review_id for event in events if event.type == "dismiss_review"}
        for review in given:
            # Gitea also calls a review dismissed once the same person has given another.
            review.is_dismissed &= review is last.get(review.by) or review.id in dismissed
        comments = [
            comment
            for row in rows
            if row.comments_count
            for comment in self.api.get(f"{path}/{row.id}/comments", list[_Comment])
        ]
        _add_threads({review.id: review for review in given}, comments)
        return given

    def earlier_targets(self, pull: PullRequest) -> list[str]:
        return [event.old_ref for event in self._timeline(pull) if event.type == "change_target_branch"]

    def may_write(self, login: str) -> bool:
        """Ask who can be assigned, which any token may. A review's `official` tells only of its own time.

        In an organisation, those are also the members of teams that only read.
        """
        assignees = self.api.get(f"{self.path}/assignees", list[User])
        if login.casefold() not in {user.login.casefold() for user in assignees}:
            return False
        teams = self.api.find(f"{self.path}/teams", list[_Team], 405) or []  # 405: it is a person's.
        writing = [team for team in teams if (team.units_map or {}).get("repo.code") in _MAY_WRITE]
        return len(writing) == len(teams) or self._is_given_write_access(login, writing)

    def logged_pushes(self, pull: PullRequest, *, since_opening: bool) -> list[Push]:
        """Join two logs, of which neither is whole.

        A force push or a new target wipes the timeline's earlier pushes. The feed keeps them all, but shows
        those of a user who hides their activity only to an administrator.
        """
        in_timeline = self._pushes_in_timeline(pull)
        in_feed = self._pushes_in_feed(pull.source, pull.branch, pull.opened_at) if pull.source else []
        fed = {push.head for push in in_feed}
        return sorted(
            [*(push for push in in_timeline if push.head not in fed), *in_feed], key=lambda push: push.at
        )

    def pushes_to(self, branch: str, since: str) -> list[Push]:
        return self._pushes_in_feed(self.name, branch, since)

    def _is_given_write_access(self, login: str, writing: list[_Team]) -> bool:
        """Ask each team that writes, and then for the user's own permission, which leaves teams out."""
        is_whole = True
        for team in writing:
            path = f"/teams/{team.id}/members"
            if self.api.is_refused(path, 403, 404, **PAGE_SIZE):
                is_whole = False
            elif login.casefold() in {user.login.casefold() for user in self.api.pages(path, list[User])}:
                return True
        own = self.api.find(f"{self.path}/collaborators/{login}/permission", _Permission, 403)
        if own and own.permission in _MAY_WRITE:
            return True
        if own and is_whole:
            return False
        raise SessionkitError(
            f"{self.api.server} will not say whether {login} may write to {self.name}, where some teams only "
            "read. Use a token of one of the organisation's owners, with read:organization too."
        )

    def _timeline(self, pull: PullRequest) -> list[_Event]:
        """Return the pull request's events, oldest first.

        Gitea filters each page after it has cut it, so an empty page need not be the last. Asked for no page
        it gives everything. In case a server gives less, it is asked again for what came after.
        """
        path, events = f"{self.path}/issues/{pull.number}/timeline", dict[int, _Event]()
        since: dict[str, str | int] = {}
        while True:
            listed: list[_Event] = self.api.get(path, _Timeline, **since) or []
            if all(event.id in events for event in listed):
                return sorted(events.values(), key=lambda event: event.id)
            events |= {event.id: event for event in listed}
            since = {"since": moment(max(event.created_at for event in events.values()))}

    def _pushes_in_timeline(self, pull: PullRequest) -> list[Push]:
        pushes: list[Push] = []
        # Gitea lists all the commits as if whoever opens or retargets the pull request had pushed them.
        lists_them_all = True
        for event in self._timeline(pull):
            if event.type == "change_target_branch":
                lists_them_all = True
            elif event.type == "pull_push":
                pushed = self._parsed(event.body, _PushedCommits)
                is_certain = pushed.is_force_push or not lists_them_all
                pusher = (event.user or User()).login if is_certain else None
                if pushed.commit_ids:
                    pushes.append(Push(pushed.commit_ids[-1], moment(event.created_at), pusher, is_certain))
                lists_them_all = False
        return pushes

    def _pushes_in_feed(self, repository: str, branch: str, since: str) -> list[Push]:
        path = f"/repos/{repository}/activities/feeds"
        if repository != self.name and self.api.is_refused(path, 403, 404, **PAGE_SIZE):
            return []  # A private fork.
        oldest, own = datetime.fromisoformat(since) - _OLDEST_PUSH, list[_Activity]()
        latest_creation = moment(datetime.fromisoformat(since) + _FEED_LAGS_BY)
        for page in islice(self.api.each_page(path, list[_Activity]), MOST_PAGES):
            own += [
                row for row in page if (row.op_type, row.ref_name) == ("commit_repo", f"refs/heads/{branch}")
            ]
            created = [row for row in own if not row.content and moment(row.created) <= latest_creation]
            # The feed is in order only to the second.
            if page and page[-1].created < max([oldest, *(row.created for row in created)]):
                break
        pushes: list[Push] = []
        is_new = False
        for row in sorted(own, key=lambda row: row.id):
            at = moment(row.created)
            if not row.content:  # The branch was created. The push that did it comes next.
                is_new = True
                pushes = pushes if at > latest_creation else []
            elif (pushed := self._parsed(row.content, _PushedHead)).HeadCommit:
                before = None if is_new else re.search(r"/([0-9a-f]{40,64})\.\.\.", pushed.CompareURL)
                pusher = (row.act_user or User()).login
                pushes.append(Push(pushed.HeadCommit.Sha1, at, pusher, True, before[1] if before else None))
                is_new = False
        return pushes

    def _parsed(self, text: str, shape: type[T]) -> T:
        try:
            return json.decode(text, type=shape)
        except DecodeError as error:
            raise SessionkitError(
                f"{self.api.server} logged a push in a way that is not known ({error})."
            ) from error


def _review(row: _Review, submission: _Event | None, events: list[_Event]) -> Review:
    user = row.user or User()
    later = (event for event in events if submission is None or event.id > submission.id)
    return Review(
        id=row.id,
        by=user.login,
        verdict=_VERDICTS[row.state],
        at=moment(submission.created_at if submission else row.submitted_at),
        text=row.body,
        is_a_person=user.is_a_person,
        is_dismissed=row.dismissed,
        seen=row.commit_id if re.fullmatch("[0-9a-f]{40,64}", row.commit_id) else None,
        earlier_target=next((event.old_ref for event in later if event.type == "change_target_branch"), None),
    )


def _add_threads(reviews: dict[int, Review], comments: list[_Comment]) -> None:
    """Gitea links no reply to its comment. They are at the same place."""
    threads: dict[tuple[str, int, int], Thread] = {}
    for each in sorted(comments, key=lambda each: each.id):
        by, review = (each.user or User()).login, reviews[each.pull_request_review_id]
        place = each.path, each.position, each.original_position
        is_new = (
            by == review.by
            and review.verdict != "comment"
            and not any(threads.get(place) is one for one in review.threads)
        )
        if place in threads and not is_new:
            threads[place].replies.append((by, each.body))
        else:
            threads[place] = Thread(by, each.body, each.path, *line_of(each.diff_hunk, each.position))
            review.threads.append(threads[place])
