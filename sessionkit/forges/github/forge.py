"""GitHub, and GitHub Enterprise Server."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice
from typing import ClassVar, Literal

from msgspec import Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.api import MOST_PAGES, PAGE_SIZE
from sessionkit.forges.forge import (
    Forge,
    PullRequest,
    Push,
    RepositoryRow,
    Review,
    Sha,
    Status,
    Thread,
    User,
    Verdict,
    line_of,
    moment,
)

_VERDICTS: dict[str, Verdict] = {
    "APPROVED": "approve",
    "CHANGES_REQUESTED": "changes",
    "COMMENTED": "comment",
    "DISMISSED": "approve",  # What it was no longer shows, and does not matter.
}
_CLOCKS_DIFFER = timedelta(seconds=2)
_RUN_STARTS_WITHIN = timedelta(seconds=60)
# The REST API does not say which branch a pull request was moved away from.
_HISTORY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    targets: timelineItems(
      last: 100, itemTypes: [BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]
    ) {
      pageInfo { hasPreviousPage }
      nodes {
        ... on BaseRefChangedEvent { createdAt earlierTarget: previousRefName }
        ... on AutomaticBaseChangeSucceededEvent { createdAt earlierTarget: oldBase } } }
    forced: timelineItems(last: 100, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) {
      nodes { ... on HeadRefForcePushedEvent {
        createdAt actor { login } beforeCommit { oid } afterCommit { oid } } } }
  } }
}"""


class _Review(Struct):
    id: int
    state: Literal["APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED", "PENDING"]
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
    head_sha: Sha
    head_repository: RepositoryRow | None
    created_at: datetime
    actor: User | None = None


class _Activity(Struct):
    activity_type: str
    before: Sha
    after: Sha
    timestamp: datetime
    actor: User | None


class _Object(Struct):
    oid: Sha


class _ForcePush(Struct, rename="camel"):
    created_at: datetime
    actor: User | None
    before_commit: _Object | None
    after_commit: _Object | None


class _ForcePushes(Struct):
    nodes: list[_ForcePush]


class _Retarget(Struct, rename="camel"):
    created_at: datetime
    earlier_target: str


class _PageInfo(Struct, rename="camel"):
    has_previous_page: bool


class _Retargets(Struct, rename="camel"):
    page_info: _PageInfo
    nodes: list[_Retarget]


class _History(Struct):
    targets: _Retargets
    forced: _ForcePushes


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
    merged_at: datetime | None
    merge_commit_sha: str | None


class _Permission(Struct):
    permission: Literal["admin", "write", "read", "none"]


class _App(Struct):
    slug: str = ""


class _Job(Struct):
    id: int
    conclusion: str | None
    completed_at: datetime | None
    app: _App | None


class _Annotation(Struct):
    title: str | None
    message: str | None


class GitHub(Forge):
    pulls = "pull"
    permissions = (
        "`contents: read`, `pull-requests: read` and `actions: read`, "
        "with `checks: read` and `statuses: write` to post a status and `contents: write` to record"
    )
    # The next version no longer says at which commit a pull request was merged.
    headers: ClassVar[dict[str, str]] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    commits = "commits"
    push_logs = ("/activity",)

    def landed_by(self, commit: str) -> int | None:
        """Return, of the pull requests that hold the commit, the one that it is the merge of."""
        listed = self.api.pages(f"{self.path}/commits/{commit}/pulls", list[_Listed])
        return next(
            (each.number for each in listed if each.merged_at and each.merge_commit_sha == commit), None
        )

    def was_merged(self, owner: str, branch: str, head: str) -> bool:
        """Return whether a pull request from this branch, a fork's or not, was merged at this commit."""
        listed = self.api.pages(f"{self.path}/pulls", list[_Listed], state="closed", head=f"{owner}:{branch}")
        return any(each.merged_at and each.head.sha == head for each in listed)

    def reviews(self, pull: PullRequest) -> list[Review]:
        rows = self.api.pages(f"{self.path}/pulls/{pull.number}/reviews", list[_Review])
        rows = [row for row in rows if row.state != "PENDING"]
        given = sorted(map(_review, rows), key=lambda review: (review.at, review.id))
        comments = self.api.pages(f"{self.path}/pulls/{pull.number}/comments", list[_Comment]) if rows else []
        _add_threads({review.id: review for review in given}, comments)
        commented_on = {
            comment.pull_request_review_id: comment.original_commit_id
            for comment in comments
            if not comment.in_reply_to_id
        }
        for review in given:
            if review.verdict == "comment" or review.is_dismissed or not review.is_a_person:
                continue
            retargets = self._history(pull).targets.nodes
            later = (each.earlier_target for each in retargets if moment(each.created_at) >= review.at)
            review.earlier_target = next(later, None)
            if review.verdict == "approve":
                review.seen = self._approved_head(pull, review, given) or commented_on.get(review.id)
            else:
                review.seen = commented_on.get(review.id, review.seen)
        return given

    def earlier_targets(self, pull: PullRequest) -> list[str]:
        return [each.earlier_target for each in self._history(pull).targets.nodes]

    def may_write(self, login: str) -> bool:
        found = self.api.find(f"{self.path}/collaborators/{login}/permission", _Permission, 404)
        return found is not None and found.permission in ("write", "admin")

    def logged_pushes(self, pull: PullRequest, *, since_opening: bool) -> list[Push]:
        """Read the activity of the branch's repository. Where a fork's is hidden, use other signs."""
        logged = []
        if pull.source:
            logged = self._activity(pull.source, pull.branch, pull.opened_at, from_creation=not since_opening)
        return logged or self._traces_of_pushes(pull)

    def pushes_to(self, branch: str, since: str) -> list[Push]:
        return self._activity(self.name, branch, since, from_creation=False)

    def job_reports(self, commit: str, job: str) -> list[Status]:
        """Return what each run of the job on this commit reported, in a notice titled as the job is.

        One that is under way is `pending`, and one that ended with no such notice is an `error`. One that was
        skipped, or that waits for a maintainer to allow it, is left out.
        """
        path = f"{self.path}/commits/{commit}/check-runs"
        jobs = self.api.pages(path, list[_Job], "check_runs", check_name=job, filter="all")
        reports = []
        for run in (each for each in jobs if each.app == _App("github-actions")):
            if run.conclusion is None:
                reports.append(Status(job, "pending", "", ""))
            elif run.conclusion not in ("skipped", "action_required"):
                notes = self.api.pages(f"{self.path}/check-runs/{run.id}/annotations", list[_Annotation])
                text = next((note.message or "" for note in notes if note.title == job), "")
                reports.append(
                    Status(job, run.conclusion if text else "error", text, moment(run.completed_at))
                )
        return reports

    def _activity(self, repository: str, branch: str, since: str, *, from_creation: bool) -> list[Push]:
        """Return a branch's pushes, from the last one before `since`, or from when it was then created."""
        path, ref = f"/repos/{repository}/activity", f"refs/heads/{branch}"
        if repository != self.name and self.api.is_refused(path, 403, 404, 451, ref=ref, **PAGE_SIZE):
            return []
        pages = islice(self.api.each_page(path, list[_Activity], ref=ref), MOST_PAGES)
        pushes = []
        for row in (row for page in pages for row in page):  # Newest first.
            at, is_new = moment(row.timestamp), row.activity_type == "branch_creation"
            if row.activity_type != "branch_deletion":
                pusher = row.actor.login if row.actor else None
                pushes.append(Push(row.after, at, pusher, pusher is not None, None if is_new else row.before))
            if (is_new and at <= since) or (at < since and not from_creation):
                break
        return pushes[::-1]

    def _traces_of_pushes(self, pull: PullRequest) -> list[Push]:
        """Return the force pushes, and the first run on each commit, whose actor probably pushed it."""
        pushes = [
            Push(
                each.after_commit.oid,
                moment(each.created_at),
                each.actor.login if each.actor else None,
                before=each.before_commit.oid if each.before_commit else None,
            )
            for each in self._history(pull).forced.nodes
            if each.after_commit
        ]
        known = {push.head for push in pushes}
        for run in sorted(self._runs(pull, "pull_request"), key=lambda run: run.created_at):
            if run.head_sha not in known:
                known.add(run.head_sha)
                pushes.append(
                    Push(run.head_sha, moment(run.created_at), run.actor.login if run.actor else None)
                )
        return sorted(pushes, key=lambda push: push.at)

    def _approved_head(self, pull: PullRequest, review: Review, reviews: Iterable[Review]) -> str | None:
        """Return the head that was approved. GitHub moves a review's `commit_id` along with the branch."""
        stated, at = review.seen, datetime.fromisoformat(review.at)
        # Where the branch came to the stated commit only before the approval, nothing has moved the approval.
        pushes = self.pushes(pull, since_opening=True)
        arrivals = [push.at for push in pushes if push.head == stated]
        if arrivals and max(arrivals) < review.at:
            return stated
        following = [each.at for each in reviews if each.by == review.by and each.at > review.at]
        until = min([moment(at + _RUN_STARTS_WITHIN), *following])
        started = [
            run
            for run in self._runs(pull, "pull_request_review")
            if run.actor and run.actor.login == review.by
            if moment(at - _CLOCKS_DIFFER) <= moment(run.created_at) < until
        ]
        if started:
            return min(started, key=lambda run: abs(run.created_at - at)).head_sha
        # Runs expire, and none starts on a pull request with a conflict.
        earlier = [push for push in pushes if push.at < review.at]
        if earlier and earlier[-1].is_certain:
            return earlier[-1].head
        return stated if review.at >= pull.updated_at else None  # Nothing has happened since.

    def _runs(self, pull: PullRequest, event: str) -> list[_Run]:
        query = {"branch": pull.branch, "created": f">={pull.opened_at}", "exclude_pull_requests": "true"}
        runs = self.api.pages(f"{self.path}/actions/runs", list[_Run], "workflow_runs", event=event, **query)
        # Other forks have branches of the same name. A review's run may name this one for a fork.
        own = (pull.source, self.name) if event == "pull_request_review" else (pull.source,)
        return [run for run in runs if run.head_repository is None or run.head_repository.full_name in own]

    def _history(self, pull: PullRequest) -> _History:
        owner, name = self.name.split("/")
        question = {"query": _HISTORY, "variables": {"owner": owner, "name": name, "number": pull.number}}
        answer = self.api.query(f"{self.api.url.removesuffix('/v3')}/graphql", question, _Graph)
        history = ((answer.data or {}).get("repository") or {}).get("pullRequest")
        if answer.errors or history is None:
            said = "; ".join(each.message for each in answer.errors)[:300]
            raise SessionkitError(
                f"GitHub would not give the history of {pull.url}: {said}. "
                f"The token needs {self.permissions}."
            )
        if history.targets.page_info.has_previous_page:
            raise SessionkitError(f"{pull.url} has had over 100 targets. Open a new pull request.")
        return history


def _review(row: _Review) -> Review:
    if row.submitted_at is None:
        raise SessionkitError(f"GitHub did not say when review {row.id} was submitted. Try again later.")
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
