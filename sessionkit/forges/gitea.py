"""This module asks Gitea what `Forge` needs to know. Forgejo has the same API."""

import re
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, ClassVar, Literal
from urllib.parse import quote

from msgspec import DecodeError, Struct, json

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.api import MOST_PAGES, PAGE_SIZE, T
from sessionkit.forges.forge import (
    CommentRow,
    Forge,
    IssueComment,
    Post,
    Protection,
    PullRequest,
    Push,
    Reply,
    Review,
    ReviewVerdict,
    Sha,
    Status,
    Thread,
    User,
    commented_line,
    login_of,
    record_time,
)
from sessionkit.forges.gitea_jobs import reports_in_logs

_VERDICTS: dict[str, ReviewVerdict] = {
    "APPROVED": "approve",
    "REQUEST_CHANGES": "changes",
    "COMMENT": "comment",
}
_MAY_WRITE = ("write", "admin", "owner")
_FEED_LAGS_BY = timedelta(seconds=2)
_FEED_READ_BACK = timedelta(days=30)  # The feed is read no further back before a pull request was opened.
_RETARGETED = "change_target_branch"  # This is the type of an event in the timeline.

# These are the shapes of the API's answers, with only the fields that are read.


class _Review(Struct):
    id: int
    state: Literal["APPROVED", "REQUEST_CHANGES", "COMMENT", "PENDING", "REQUEST_REVIEW", ""]
    submitted_at: datetime
    commit_id: str
    dismissed: bool
    user: User | None
    body: str = ""
    comments_count: int = 0


class _Comment(CommentRow, kw_only=True):
    path: str
    pull_request_review_id: int
    diff_hunk: str = ""
    position: int = 0
    original_position: int = 0


class _Event(CommentRow, kw_only=True):
    type: str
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
    name: str
    units_map: dict[str, str] | None


class _Number(Struct):
    number: int


class _Head(Struct):
    sha: str


class _ClosedPull(Struct):
    head: _Head
    merged: bool


class _Permission(Struct):
    permission: str


class _Branch(Struct):
    required_approvals: int
    enable_status_check: bool
    status_check_contexts: list[str] | None
    effective_branch_protection_name: str = ""  # Only an administrator is told.


class _Rule(Struct):
    dismiss_stale_approvals: bool


class Gitea(Forge):
    """One repository on a Gitea or Forgejo server."""

    dialect = "gitea"
    pull_request_word = "pulls"
    permissions = (
        "read:repository and read:issue, with write:repository to post a status or to record, "
        "and write:issue and read:user to comment"
    )
    headers: ClassVar[dict[str, str]] = {"Accept": "application/json"}
    protection_page = "settings/branches"
    commits_path = "git/commits"
    push_log_endings = ("/activities/feeds", "/timeline")
    last_updated_first: ClassVar[dict[str, str]] = {"sort": "recentupdate"}

    def landed_by(self, commit: str) -> int | None:
        row = self.api.find(f"{self.path}/commits/{commit}/pull", _Number, 404)
        return row.number if row else None

    def was_merged_at(self, head: str, owner: str, branch: str) -> bool:
        pages = self.api.pages(
            f"{self.path}/pulls", list[_ClosedPull], state="closed", **self.last_updated_first
        )
        return any(row.merged and row.head.sha == head for row in next(pages))

    def reviews(self, pull: PullRequest) -> list[Review]:
        path = f"{self.path}/pulls/{pull.number}/reviews"
        rows = [row for row in self.api.whole_list(path, list[_Review]) if row.state in _VERDICTS]
        if not rows:
            return []
        reviews = _in_order_of_submission(rows, self._timeline(pull.number))
        comments = []
        for row in rows:
            if row.comments_count:
                comments += self.api.get(f"{path}/{row.id}/comments", list[_Comment])
        _add_threads({review.id: review for review in reviews}, comments)
        # No suggestion is read. The push that applies one marks its comment as updated, as an edit would.
        return reviews

    def comments(self, number: int) -> list[IssueComment]:
        return [event.as_comment() for event in self._timeline(number) if event.type == "comment"]

    def was_edited(self, post: Post) -> bool:
        return post.updated_at != post.at

    def own_login(self) -> str:
        return self.api.get("/user", User).login

    def writers(self) -> list[str]:
        assignable = self.api.get(f"{self.path}/assignees", list[User])
        return [user.login for user in assignable if self.may_write(user.login)]

    def members_of(self, team: str) -> list[str]:
        organisation, _, name = team.partition("/")
        path = f"/orgs/{quote(organisation, safe='')}/teams"
        may_list = not self.api.is_refused(path, 401, 403, 404, **PAGE_SIZE)
        for row in self.api.whole_list(path, list[_Team]) if may_list else []:
            members = f"/teams/{row.id}/members"
            if row.name.casefold() == name.casefold() and not self.api.is_refused(
                members, 403, 404, **PAGE_SIZE
            ):
                return [user.login for user in self.api.whole_list(members, list[User])]
        raise SessionkitError(
            f"{self.api.server} will not say who is in the team @{team}. Check its name, and use a token of "
            "one of the organisation's owners, with read:organization."
        )

    def protection_of(self, branch: str) -> Protection:
        row = self.api.get(f"{self.path}/branches/{quote(branch)}", _Branch)
        name = quote(row.effective_branch_protection_name, safe="")
        rule = self.api.find(f"{self.path}/branch_protections/{name}", _Rule, 403, 404) if name else None
        return Protection(
            statuses=tuple(row.status_check_contexts or ()) if row.enable_status_check else (),
            approvals=row.required_approvals,
            dismisses_stale_approvals=rule.dismiss_stale_approvals if rule else None,
        )

    def job_reports(self, commit: str, job: str, woken_by: int | None) -> list[Status]:
        return reports_in_logs(self, commit, job, woken_by)

    def earlier_targets(self, pull: PullRequest) -> list[str]:
        return [event.old_ref for event in self._timeline(pull.number) if event.type == _RETARGETED]

    def may_write(self, login: str) -> bool:
        """Return whether this user may push to the repository now.

        Any token may ask who can be assigned. Those are the writers and, in an organisation, also the members
        of teams that only read. A review's own field `official` tells only of the time when it was given.
        """
        if not _is_among(login, self.api.get(f"{self.path}/assignees", list[User])):
            return False
        teams = self.api.find(f"{self.path}/teams", list[_Team], 405) or []  # 405: it is a person's.
        writing_teams = [team for team in teams if (team.units_map or {}).get("repo.code") in _MAY_WRITE]
        return len(writing_teams) == len(teams) or self._is_given_write_access(login, writing_teams)

    def logged_pushes(self, pull: PullRequest, *, since_opening: bool) -> list[Push]:
        """Return the pushes in the pull request's timeline and in the repository's feed, oldest first.

        Neither log is complete. A force push or a new target wipes the timeline's earlier pushes. The feed
        keeps them all, but shows those of a user who hides their activity only to an administrator.
        """
        in_timeline = self._pushes_among(self._timeline(pull.number))
        in_feed = self._pushes_in_feed(pull.source, pull.branch, pull.opened_at) if pull.source else []
        heads_in_feed = {push.head for push in in_feed}
        only_in_timeline = [push for push in in_timeline if push.head not in heads_in_feed]
        return sorted([*only_in_timeline, *in_feed], key=lambda push: push.at)

    def pushes_to(self, branch: str, since: str) -> list[Push]:
        return self._pushes_in_feed(self.name, branch, since)

    def _shown_with(self, pull: PullRequest, comment: IssueComment) -> tuple[str | None, str | None]:
        events = self._timeline(pull.number)
        # The timeline has the order even within one second, unless a force push has wiped its pushes.
        pushes_before = self._pushes_among([event for event in events if event.id < comment.id])
        head = pushes_before[-1].head if pushes_before else self._head_before(pull, comment.at)
        retargets = [event for event in events if event.type == _RETARGETED and event.id > comment.id]
        return head, retargets[0].old_ref if retargets else None

    def _is_given_write_access(self, login: str, writing_teams: list[_Team]) -> bool:
        """Ask each team that writes, and then for the user's own permission, which leaves teams out."""
        are_all_teams_known = True
        for team in writing_teams:
            path = f"/teams/{team.id}/members"
            if self.api.is_refused(path, 403, 404, **PAGE_SIZE):
                are_all_teams_known = False
            elif _is_among(login, self.api.whole_list(path, list[User])):
                return True
        personal = self.api.find(f"{self.path}/collaborators/{login}/permission", _Permission, 403)
        if personal and personal.permission in _MAY_WRITE:
            return True
        if personal and are_all_teams_known:
            return False
        raise SessionkitError(
            f"{self.api.server} will not say whether {login} may write to {self.name}, where some teams only "
            "read. Use a token of one of the organisation's owners, with read:organization too."
        )

    def _timeline(self, number: int) -> list[_Event]:
        """Return the pull request's events, oldest first.

        Gitea filters each page after it has cut it, so an empty page need not be the last. Asked for no page
        it gives everything. In case a server gives less, it is asked again for what came after.
        """
        path = f"{self.path}/issues/{number}/timeline"
        events: dict[int, _Event] = {}
        query: dict[str, str | int] = {}
        while True:
            listed: list[_Event] = self.api.get(path, _Timeline, **query) or []
            if all(event.id in events for event in listed):
                return sorted(events.values(), key=lambda event: event.id)
            events |= {event.id: event for event in listed}
            query = {"since": record_time(max(event.created_at for event in events.values()))}

    def _pushes_among(self, timeline: list[_Event]) -> list[Push]:
        pushes: list[Push] = []
        # Gitea lists all the commits as if whoever opens or retargets the pull request had pushed them.
        follows_opening_or_retarget = True
        for event in timeline:
            if event.type == _RETARGETED:
                follows_opening_or_retarget = True
            elif event.type == "pull_push":
                pushed = self._parsed(event.body, _PushedCommits)
                is_certain = pushed.is_force_push or not follows_opening_or_retarget
                pusher = login_of(event.user) if is_certain else None
                if pushed.commit_ids:
                    pushes.append(
                        Push(pushed.commit_ids[-1], record_time(event.created_at), pusher, is_certain)
                    )
                follows_opening_or_retarget = False
        return pushes

    def _pushes_in_feed(self, repository: str, branch: str, since: str) -> list[Push]:
        """Return a branch's pushes, oldest first, from when it was last created before `since`."""
        created_by = record_time(datetime.fromisoformat(since) + _FEED_LAGS_BY)
        pushes: list[Push] = []
        is_just_created = False
        for row in self._feed_of_branch(repository, branch, since, created_by):
            at = record_time(row.created)
            if not row.content:  # The branch was created. The push that did it comes next.
                is_just_created = True
                if at <= created_by:
                    pushes = []  # They were to an earlier branch of that name.
                continue
            pushed = self._parsed(row.content, _PushedHead)
            if pushed.HeadCommit:
                before = None if is_just_created else _start_of_comparison(pushed.CompareURL)
                pushes.append(Push(pushed.HeadCommit.Sha1, at, login_of(row.act_user), True, before))
                is_just_created = False
        return pushes

    def _feed_of_branch(self, repository: str, branch: str, since: str, created_by: str) -> list[_Activity]:
        """Return the feed's rows about pushes to the branch, oldest first, at least back to its creation."""
        path = f"/repos/{repository}/activities/feeds"
        if repository != self.name and self.api.is_refused(path, 403, 404, **PAGE_SIZE):
            return []  # It is a private fork.
        oldest_wanted = datetime.fromisoformat(since) - _FEED_READ_BACK
        rows: list[_Activity] = []
        for page in islice(self.api.pages(path, list[_Activity]), MOST_PAGES):  # The newest come first.
            for row in page:
                if row.op_type == "commit_repo" and row.ref_name == f"refs/heads/{branch}":
                    rows.append(row)
                    if not row.content and record_time(row.created) <= created_by:
                        oldest_wanted = max(oldest_wanted, row.created)
            # The feed is in order only to the second, so it is read until an earlier second.
            if page and page[-1].created < oldest_wanted:
                break
        return sorted(rows, key=lambda row: row.id)

    def _parsed(self, text: str, shape: type[T]) -> T:
        """Return the JSON that Gitea keeps as text inside an event."""
        try:
            return json.decode(text, type=shape)
        except DecodeError as error:
            raise SessionkitError(
                f"{self.api.server} logged a push in a way that is not known ({error})."
            ) from error


def _is_among(login: str, users: list[User]) -> bool:
    return login.casefold() in {user.login.casefold() for user in users}


def _start_of_comparison(url: str) -> str | None:
    """Return OLD from an address that ends in /OLD...NEW."""
    start = re.search(r"/([0-9a-f]{40,64})\.\.\.", url)
    return start[1] if start else None


def _in_order_of_submission(rows: list[_Review], events: list[_Event]) -> list[Review]:
    """Return the reviews, oldest first, with their times and dismissals put right from the timeline."""
    # A review that began as a draft is dated from the draft. The timeline has when it was submitted.
    submissions = {event.review_id: event for event in events if event.type == "review"}
    event_ids = {review_id: event.id for review_id, event in submissions.items()}
    reviews = [_review_from(row, submissions.get(row.id), events) for row in rows]
    reviews.sort(key=lambda review: (review.at, event_ids.get(review.id, 0)))
    # Gitea also calls a review dismissed once the same person has given another.
    last_review_by = {review.by: review for review in reviews if review.verdict != "comment"}
    dismissed_by_hand = {event.review_id for event in events if event.type == "dismiss_review"}
    for review in reviews:
        if review is not last_review_by.get(review.by) and review.id not in dismissed_by_hand:
            review.is_dismissed = False
    return reviews


def _review_from(row: _Review, submission: _Event | None, events: list[_Event]) -> Review:
    user = row.user or User()
    later_events = [event for event in events if submission is None or event.id > submission.id]
    return Review(
        id=row.id,
        by=user.login,
        verdict=_VERDICTS[row.state],
        at=record_time(submission.created_at if submission else row.submitted_at),
        text=row.body,
        is_a_person=user.is_a_person,
        is_dismissed=row.dismissed,
        head_seen=row.commit_id if re.fullmatch("[0-9a-f]{40,64}", row.commit_id) else None,
        earlier_target=next((event.old_ref for event in later_events if event.type == _RETARGETED), None),
    )


def _add_threads(reviews: dict[int, Review], comments: list[_Comment]) -> None:
    """Give the reviews their threads.

    Gitea links no reply to its comment, so a later comment at the same place is taken for a reply. The
    exception is the first comment there of a review that approves or requests changes.
    """
    thread_at: dict[tuple[str, int, int], Thread] = {}
    for comment in sorted(comments, key=lambda comment: comment.id):
        by, review = login_of(comment.user), reviews[comment.pull_request_review_id]
        place = comment.path, comment.position, comment.original_position
        thread = thread_at.get(place)
        has_a_thread_there = any(thread is known for known in review.threads)
        raises_it_anew = by == review.by and review.verdict != "comment" and not has_a_thread_there
        if thread and not raises_it_anew:
            thread.replies.append(Reply(by, comment.body))
        else:
            line, text = commented_line(comment.diff_hunk, comment.position)
            thread_at[place] = Thread(by, comment.body, comment.path, line, text)
            review.threads.append(thread_at[place])
