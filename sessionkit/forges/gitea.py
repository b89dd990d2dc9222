"""Gitea, and Forgejo, which has the same API."""

import re
from datetime import datetime, timedelta

from msgspec import Struct

from sessionkit.forges.forge import Forge, PullRequest, Review, Thread, User, Verdict, line_of, moment

PERMISSIONS = "read:repository and read:issue, and write:repository to post a status or to record"
_VERDICTS: dict[str, Verdict] = {"APPROVED": "approve", "REQUEST_CHANGES": "changes", "COMMENT": "comment"}
_SAME_MOMENT = timedelta(seconds=1)


class _Review(Struct):
    id: int
    state: str
    submitted_at: datetime
    user: User | None = None
    body: str = ""
    commit_id: str = ""
    official: bool = False
    dismissed: bool = False
    comments_count: int = 0


class _Comment(Struct):
    id: int
    body: str
    path: str
    updated_at: datetime
    pull_request_review_id: int
    user: User | None = None
    diff_hunk: str = ""
    position: int = 0
    original_position: int = 0


class _Event(Struct):
    id: int
    type: str
    updated_at: datetime
    review_id: int = 0


class _Edit(Struct):
    name: str


class _History(Struct):
    results: list[_Edit] | None


class _Number(Struct):
    number: int


class _Permission(Struct):
    permission: str


class Gitea(Forge):
    pulls = "pulls"

    def landed_by(self, commit: str) -> int | None:
        found = self.api.find(f"{self.path}/commits/{commit}/pull", _Number, 404)
        return found.number if found else None

    def reviews(self, pull: PullRequest) -> list[Review]:
        rows = self.api.pages(f"{self.path}/pulls/{pull.number}/reviews", list[_Review])
        given = sorted(
            (row for row in rows if row.state in _VERDICTS), key=lambda row: (row.submitted_at, row.id)
        )
        reviews = {row.id: _review(row) for row in given}
        comments = [
            comment
            for row in given
            if row.comments_count
            for comment in self.api.get(
                f"{self.path}/pulls/{pull.number}/reviews/{row.id}/comments", list[_Comment]
            )
        ]
        _add_threads(reviews, comments)
        deciding = [each for each in reviews.values() if each.verdict != "comment" and each.is_a_person]
        last = {each.by: each for each in deciding}
        for review in deciding:
            # Gitea also calls a review dismissed once the same person has given another.
            review.is_dismissed = review.is_dismissed and review is last[review.by]
            review.may_write = self._may_write(review.by, rows)
        if approvals := [each for each in deciding if each.verdict == "approve"]:
            self._date(pull, approvals, comments)
        return list(reviews.values())

    def _may_write(self, login: str, rows: list[_Review]) -> bool | None:
        """Only a person's newest row is `official`. Where that asks them for a review, it proves nothing."""
        own = [row for row in rows if row.user and row.user.login == login]
        is_official = any(row.official for row in own if row.state in _VERDICTS)
        if is_official or all(row.state in _VERDICTS for row in own):
            return is_official
        found = self.api.find(f"{self.path}/collaborators/{login}/permission", _Permission, 403, 404)
        return found.permission in ("write", "admin", "owner") if found else None

    def _date(self, pull: PullRequest, approvals: list[Review], comments: list[_Comment]) -> None:
        events = self.api.get(f"{self.path}/issues/{pull.number}/timeline", list[_Event])
        before = [each for each in events if not pull.merged_at or moment(each.updated_at) <= pull.merged_at]
        is_touched = any(review.at < pull.updated_at for review in approvals)
        explained = [each.updated_at for each in events] + [each.updated_at for each in comments]
        described = self._described_at(pull, explained) if is_touched else ""
        for review in approvals:
            own = next(
                (each.id for each in events if (each.type, each.review_id) == ("review", review.id)), 0
            )
            since = {each.type for each in before if each.id > own}
            review.is_retargeted = "change_target_branch" in since
            review.is_reworded = "change_title" in since or review.at < described <= (pull.merged_at or "9")

    def _described_at(self, pull: PullRequest, explained: list[datetime]) -> str:
        """When the description was last edited. Only the web pages say, and only of a public repository.

        Elsewhere, an update that nothing else explains is taken for such an edit.
        """
        page = f"{self.api.server}/{self.name}/issues/{pull.number}/content-history/list?comment_id=0"
        answer = self.api.ask(page)
        if answer.status == 0 or answer.status >= 500 or isinstance(answer.body, dict):
            edits = self.api.get(page, _History).results or []
            found = (re.search(r'datetime="([^"]+)"', each.name) for each in edits[:-1])
            return max((moment(datetime.fromisoformat(each[1])) for each in found if each), default="")
        latest = max((moment(each + _SAME_MOMENT) for each in explained), default="")
        return pull.updated_at if pull.updated_at > latest else ""


def _review(row: _Review) -> Review:
    user = row.user or User()
    return Review(
        id=row.id,
        by=user.login,
        verdict=_VERDICTS[row.state],
        at=moment(row.submitted_at),
        text=row.body,
        is_a_person=user.is_a_person,
        is_dismissed=row.dismissed,
        seen=row.commit_id if re.fullmatch("[0-9a-f]{40,64}", row.commit_id) else None,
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
