"""GitHub, and GitHub Enterprise Server."""

from datetime import datetime, timedelta

from msgspec import Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.forge import Forge, PullRequest, Review, Sha, Thread, User, Verdict, line_of, moment

PERMISSIONS = (
    "`pull-requests: read` and `actions: read`, "
    "with `statuses: write` to post a status and `contents: write` to record"
)
_VERDICTS: dict[str, Verdict] = {
    "APPROVED": "approve",
    "CHANGES_REQUESTED": "changes",
    "COMMENTED": "comment",
    "DISMISSED": "approve",  # What it was no longer shows, and does not matter.
}
_CLOCKS_DIFFER = timedelta(seconds=2)
_RUN_STARTS_WITHIN = timedelta(seconds=60)
# The REST API does not say when a description was edited.
_HISTORY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    lastEditedAt
    titles: timelineItems(last: 10, itemTypes: [RENAMED_TITLE_EVENT]) {
      nodes { ... on RenamedTitleEvent { createdAt } } }
    targets: timelineItems(
      last: 10, itemTypes: [BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]
    ) { nodes {
      ... on BaseRefChangedEvent { createdAt }
      ... on AutomaticBaseChangeSucceededEvent { createdAt } } }
    forced: timelineItems(last: 100, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) {
      nodes { ... on HeadRefForcePushedEvent { createdAt afterCommit { oid } } } }
  } }
}"""


class _Review(Struct):
    id: int
    state: str
    user: User | None
    commit_id: Sha | None
    body: str | None = None
    submitted_at: datetime | None = None


class _Comment(Struct):
    id: int
    body: str
    path: str
    diff_hunk: str
    original_commit_id: Sha
    user: User | None
    pull_request_review_id: int | None
    in_reply_to_id: int | None = None
    original_line: int | None = None
    side: str | None = None
    subject_type: str | None = None


class _Run(Struct):
    event: str
    head_sha: Sha
    head_branch: str | None
    created_at: datetime
    actor: User | None = None


class _Object(Struct):
    oid: str


class _Event(Struct, rename="camel"):
    created_at: datetime
    after_commit: _Object | None = None


class _Events(Struct):
    nodes: list[_Event]


class _History(Struct, rename="camel"):
    last_edited_at: datetime | None
    titles: _Events
    targets: _Events
    forced: _Events


class _Problem(Struct):
    message: str


class _Graph(Struct):
    data: dict[str, dict[str, _History | None] | None] | None = None
    errors: list[_Problem] = []


class _Head(Struct):
    sha: str


class _Listed(Struct):
    number: int
    head: _Head
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None


class _Permission(Struct):
    permission: str


class GitHub(Forge):
    pulls = "pull"

    def landed_by(self, commit: str) -> int | None:
        """Of several that hold the commit, the one that it is the merge of."""
        listed = self.api.pages(f"{self.path}/commits/{commit}/pulls", list[_Listed])
        return next(
            (each.number for each in listed if each.merged_at and each.merge_commit_sha == commit), None
        )

    def open_at(self, owner: str, branch: str, commit: str) -> list[int]:
        """The open pull requests of a branch, which may be a fork's, that stand at this commit."""
        listed = self.api.pages(f"{self.path}/pulls", list[_Listed], state="open", head=f"{owner}:{branch}")
        return [each.number for each in listed if each.head.sha == commit]

    def reviews(self, pull: PullRequest) -> list[Review]:
        rows = self.api.pages(f"{self.path}/pulls/{pull.number}/reviews", list[_Review])
        rows = [row for row in rows if row.state in _VERDICTS and row.submitted_at]
        reviews = {row.id: _review(row) for row in sorted(rows, key=lambda row: (row.submitted_at, row.id))}
        comments = self.api.pages(f"{self.path}/pulls/{pull.number}/comments", list[_Comment]) if rows else []
        _add_threads(reviews, comments)
        first_seen = {
            each.pull_request_review_id: each.original_commit_id
            for each in comments
            if not each.in_reply_to_id
        }
        for review in reviews.values():
            if review.verdict != "comment" and review.is_a_person and not review.is_dismissed:
                review.may_write = self._may_write(review.by)
            if review.may_write is not False and review.verdict == "approve":
                self._date(pull, review)
                review.seen = self._witnessed(pull, review, list(reviews.values()), first_seen.get(review.id))
            elif review.id in first_seen:
                review.seen = first_seen[review.id]
        return list(reviews.values())

    def _may_write(self, login: str) -> bool:
        found = self.api.find(f"{self.path}/collaborators/{login}/permission", _Permission, 404)
        return found is not None and found.permission in ("write", "admin")

    def _date(self, pull: PullRequest, review: Review) -> None:
        if review.at < pull.updated_at:
            history, end = self._history(pull), pull.merged_at or "9"
            reworded = [history.last_edited_at, *(each.created_at for each in history.titles.nodes)]
            review.is_reworded = any(review.at < moment(time) <= end for time in reworded)
            review.is_retargeted = any(review.at <= moment(each.created_at) for each in history.targets.nodes)

    def _witnessed(
        self, pull: PullRequest, review: Review, reviews: list[Review], commented_on: str | None
    ) -> str | None:
        """The head that was approved. GitHub moves an approval's own `commit_id` along with the branch."""
        stated, at = review.seen, datetime.fromisoformat(review.at)
        if review.at >= pull.updated_at:
            return stated  # Nothing has happened since.
        following = [each.at for each in reviews if each.by == review.by and each.at > review.at]
        until = min([moment(at + _RUN_STARTS_WITHIN), *following])
        started = [
            run
            for run in self._runs(pull, event="pull_request_review")
            if run.actor
            and run.actor.login == review.by
            and moment(at - _CLOCKS_DIFFER) <= moment(run.created_at) < until
        ]
        witness = min(started, key=lambda run: abs(run.created_at - at)).head_sha if started else None
        # Where the branch was at the stated commit before the approval, nothing has moved the approval there.
        if stated and stated != witness and self._was_there(pull, stated, review.at):
            return stated
        return witness or commented_on

    def _was_there(self, pull: PullRequest, commit: str, before: str) -> bool:
        is_back = any(
            moment(each.created_at) >= before and each.after_commit == _Object(commit)
            for each in self._history(pull).forced.nodes
        )
        return not is_back and any(
            moment(run.created_at) < before for run in self._runs(pull, head_sha=commit)
        )

    def _runs(self, pull: PullRequest, **query: str) -> list[_Run]:
        query |= {"branch": pull.branch, "created": f">={pull.opened_at}", "exclude_pull_requests": "true"}
        return self.api.pages(f"{self.path}/actions/runs", list[_Run], "workflow_runs", **query)

    def _history(self, pull: PullRequest) -> _History:
        owner, name = self.name.split("/")
        question = {"query": _HISTORY, "variables": {"owner": owner, "name": name, "number": pull.number}}
        answer = self.api.post(f"{self.api.url.removesuffix('/v3')}/graphql", question, _Graph)
        history = ((answer.data or {}).get("repository") or {}).get("pullRequest")
        if answer.errors or history is None:
            said = "; ".join(each.message for each in answer.errors)[:300]
            raise SessionkitError(
                f"GitHub would not give the history of {pull.url}: {said}. The token needs {PERMISSIONS}."
            )
        return history


def _review(row: _Review) -> Review:
    user = row.user or User()
    return Review(
        id=row.id,
        by=user.login,
        verdict=_VERDICTS[row.state],
        at=moment(row.submitted_at),
        text=row.body or "",
        is_a_person=user.is_a_person,
        is_dismissed=row.state == "DISMISSED",
        seen=row.commit_id,
    )


def _add_threads(reviews: dict[int, Review], comments: list[_Comment]) -> None:
    threads: dict[int, Thread] = {}
    for each in sorted(comments, key=lambda each: each.id):
        by, review = (each.user or User()).login, reviews.get(each.pull_request_review_id or 0)
        if each.in_reply_to_id in threads:
            threads[each.in_reply_to_id].replies.append((by, each.body))
        elif review:
            line = None if each.side == "LEFT" else each.original_line
            place = (None, "") if each.subject_type == "file" else line_of(each.diff_hunk, line)
            threads[each.id] = Thread(by, each.body, each.path, *place)
            review.threads.append(threads[each.id])
