"""This module asks GitHub, or GitHub Enterprise Server, what `Forge` needs to know.

The hard part is which commit a reviewer approved, since GitHub moves a review's `commit_id` along with the
branch. See `GitHub._approved_head`. The Action that runs on GitHub is in the package `github`.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import ClassVar, Literal

from msgspec import Struct

from sessionkit.discipline.errors import SessionkitError
from sessionkit.forges.api import MOST_PAGES, PAGE_SIZE
from sessionkit.forges.forge import (
    Forge,
    PullRequest,
    Push,
    Reply,
    RepositoryRow,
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

_VERDICTS: dict[str, ReviewVerdict] = {
    "APPROVED": "approve",
    "CHANGES_REQUESTED": "changes",
    "COMMENTED": "comment",
    "DISMISSED": "approve",  # What it was no longer shows, and does not matter.
}
# A review starts a workflow run. These bound the time at which that run is created.
_CLOCKS_DIFFER = timedelta(seconds=2)
_RUN_STARTS_WITHIN = timedelta(seconds=60)
# The REST API does not say which branch a pull request was moved away from.
_HISTORY_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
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
_LONGEST_ERROR = 300

# These are the shapes of the API's answers, with only the fields that are read.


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


class _GraphError(Struct):
    message: str


class _GraphAnswer(Struct):
    data: dict[str, dict[str, _History | None] | None] | None = None
    errors: list[_GraphError] = []


class _Head(Struct):
    sha: str


class _ListedPull(Struct):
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
    """One repository on GitHub."""

    pull_request_word = "pull"
    permissions = (
        "`contents: read`, `pull-requests: read` and `actions: read`, "
        "with `checks: read` and `statuses: write` to post a status and `contents: write` to record"
    )
    # The next version no longer says at which commit a pull request was merged.
    headers: ClassVar[dict[str, str]] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    commits_path = "commits"
    push_log_endings = ("/activity",)

    def landed_by(self, commit: str) -> int | None:
        for row in self.api.whole_list(f"{self.path}/commits/{commit}/pulls", list[_ListedPull]):
            if row.merged_at and row.merge_commit_sha == commit:  # The others only hold the commit.
                return row.number
        return None

    def was_merged(self, owner: str, branch: str, head: str) -> bool:
        """Return whether a pull request from this branch, a fork's or not, was merged at this commit."""
        path = f"{self.path}/pulls"
        rows = self.api.whole_list(path, list[_ListedPull], state="closed", head=f"{owner}:{branch}")
        return any(row.merged_at and row.head.sha == head for row in rows)

    def reviews(self, pull: PullRequest) -> list[Review]:
        path = f"{self.path}/pulls/{pull.number}"
        rows = self.api.whole_list(f"{path}/reviews", list[_Review])
        reviews = [_review_from(row) for row in rows if row.state != "PENDING"]
        if not reviews:
            return []
        reviews.sort(key=lambda review: (review.at, review.id))
        comments = self.api.whole_list(f"{path}/comments", list[_Comment])
        _add_threads({review.id: review for review in reviews}, comments)
        # Unlike its review, a comment on a line keeps the commit that it was made on.
        commented_on = {
            comment.pull_request_review_id: comment.original_commit_id
            for comment in comments
            if not comment.in_reply_to_id
        }
        for review in reviews:
            if review.verdict == "comment" or review.is_dismissed or not review.is_a_person:
                continue
            review.earlier_target = self._target_left_after(pull, review.at)
            if review.verdict == "approve":
                review.head_seen = self._approved_head(pull, review, reviews) or commented_on.get(review.id)
            else:
                review.head_seen = commented_on.get(review.id, review.head_seen)
        return reviews

    def earlier_targets(self, pull: PullRequest) -> list[str]:
        return [retarget.earlier_target for retarget in self._history(pull).targets.nodes]

    def may_write(self, login: str) -> bool:
        row = self.api.find(f"{self.path}/collaborators/{login}/permission", _Permission, 404)
        return row is not None and row.permission in ("write", "admin")

    def logged_pushes(self, pull: PullRequest, *, since_opening: bool) -> list[Push]:
        """Return the pushes in the branch's activity or, where a fork's is hidden, other traces of them."""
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
        reports = []
        for run in self.api.whole_list(path, list[_Job], "check_runs", check_name=job, filter="all"):
            if run.app != _App("github-actions") or run.conclusion in ("skipped", "action_required"):
                continue
            if run.conclusion is None:
                reports.append(Status(job, "pending", text="", at=""))
                continue
            notices = self.api.whole_list(f"{self.path}/check-runs/{run.id}/annotations", list[_Annotation])
            text = next((notice.message or "" for notice in notices if notice.title == job), "")
            state = run.conclusion if text else "error"
            reports.append(Status(job, state, text, record_time(run.completed_at)))
        return reports

    def _activity(self, repository: str, branch: str, since: str, *, from_creation: bool) -> list[Push]:
        """Return a branch's pushes, from the last one before `since`, or from when it was then created."""
        path, ref = f"/repos/{repository}/activity", f"refs/heads/{branch}"
        if repository != self.name and self.api.is_refused(path, 403, 404, 451, ref=ref, **PAGE_SIZE):
            return []
        pages = islice(self.api.pages(path, list[_Activity], ref=ref), MOST_PAGES)
        newest_first = []
        for row in chain.from_iterable(pages):
            at = record_time(row.timestamp)
            is_creation = row.activity_type == "branch_creation"
            if row.activity_type != "branch_deletion":
                pusher = row.actor.login if row.actor else None
                before = None if is_creation else row.before
                newest_first.append(Push(row.after, at, pusher, is_certain=pusher is not None, before=before))
            if (is_creation and at <= since) or (at < since and not from_creation):
                break
        return list(reversed(newest_first))

    def _traces_of_pushes(self, pull: PullRequest) -> list[Push]:
        """Return the force pushes, and the first run on each commit, whose actor probably pushed it."""
        pushes = []
        for forced in self._history(pull).forced.nodes:
            if forced.after_commit:
                suspect = forced.actor.login if forced.actor else None
                before = forced.before_commit.oid if forced.before_commit else None
                pushes.append(
                    Push(forced.after_commit.oid, record_time(forced.created_at), suspect, before=before)
                )
        known_heads = {push.head for push in pushes}
        for run in sorted(self._runs(pull, "pull_request"), key=lambda run: run.created_at):
            if run.head_sha not in known_heads:
                known_heads.add(run.head_sha)
                suspect = run.actor.login if run.actor else None
                pushes.append(Push(run.head_sha, record_time(run.created_at), suspect))
        return sorted(pushes, key=lambda push: push.at)

    def _target_left_after(self, pull: PullRequest, time: str) -> str | None:
        """Return the target that the pull request had at that time, or None if it has had no other since."""
        for retarget in self._history(pull).targets.nodes:
            if record_time(retarget.created_at) >= time:
                return retarget.earlier_target
        return None

    def _approved_head(self, pull: PullRequest, approval: Review, reviews: Iterable[Review]) -> str | None:
        """Return the head that was approved, or None if nothing shows it. The best evidence comes first."""
        stated_head = approval.head_seen
        pushes = self.pushes(pull, since_opening=True)
        # Where the branch came to the stated commit only before the approval, nothing has moved the approval.
        arrivals = [push.at for push in pushes if push.head == stated_head]
        if arrivals and max(arrivals) < approval.at:
            return stated_head
        if run := self._run_started_by(pull, approval, reviews):
            return run.head_sha
        # Runs expire, and none starts on a pull request with a conflict.
        earlier_pushes = [push for push in pushes if push.at < approval.at]
        if earlier_pushes and earlier_pushes[-1].is_certain:
            return earlier_pushes[-1].head
        has_nothing_happened_since = approval.at >= pull.updated_at
        return stated_head if has_nothing_happened_since else None

    def _run_started_by(self, pull: PullRequest, review: Review, reviews: Iterable[Review]) -> _Run | None:
        """Return the run of the witness workflow that this review started, or None if there is none."""
        reviewed_at = datetime.fromisoformat(review.at)
        their_later_reviews = [
            other.at for other in reviews if other.by == review.by and other.at > review.at
        ]
        earliest = record_time(reviewed_at - _CLOCKS_DIFFER)
        too_late = min([record_time(reviewed_at + _RUN_STARTS_WITHIN), *their_later_reviews])
        candidates = [
            run
            for run in self._runs(pull, "pull_request_review")
            if run.actor
            and run.actor.login == review.by
            and earliest <= record_time(run.created_at) < too_late
        ]
        return min(candidates, key=lambda run: abs(run.created_at - reviewed_at), default=None)

    def _runs(self, pull: PullRequest, event: str) -> list[_Run]:
        """Return the workflow runs that events of this kind have started on the pull request's branch."""
        path = f"{self.path}/actions/runs"
        query = {"branch": pull.branch, "created": f">={pull.opened_at}", "exclude_pull_requests": "true"}
        runs = self.api.whole_list(path, list[_Run], "workflow_runs", event=event, **query)
        # Other forks have branches of the same name. A review's run may name this repository for a fork.
        sources = (pull.source, self.name) if event == "pull_request_review" else (pull.source,)
        return [
            run for run in runs if run.head_repository is None or run.head_repository.full_name in sources
        ]

    def _history(self, pull: PullRequest) -> _History:
        """Return the pull request's changes of target and its force pushes, which only GraphQL gives."""
        owner, name = self.name.split("/")
        variables = {"owner": owner, "name": name, "number": pull.number}
        url = f"{self.api.url.removesuffix('/v3')}/graphql"
        answer = self.api.query(url, {"query": _HISTORY_QUERY, "variables": variables}, _GraphAnswer)
        repository = answer.data.get("repository") if answer.data else None
        history = repository.get("pullRequest") if repository else None
        if answer.errors or history is None:
            errors = "; ".join(error.message for error in answer.errors)[:_LONGEST_ERROR]
            raise SessionkitError(
                f"GitHub would not give the history of {pull.url}: {errors}. "
                f"The token needs {self.permissions}."
            )
        if history.targets.page_info.has_previous_page:
            raise SessionkitError(f"{pull.url} has had over 100 targets. Open a new pull request.")
        return history


def _review_from(row: _Review) -> Review:
    if row.submitted_at is None:
        raise SessionkitError(f"GitHub did not say when review {row.id} was submitted. Try again later.")
    user = row.user or User()
    return Review(
        id=row.id,
        by=user.login,
        verdict=_VERDICTS[row.state],
        at=record_time(row.submitted_at),
        text=row.body or "",
        is_a_person=user.is_a_person,
        is_dismissed=row.state == "DISMISSED",
        head_seen=row.commit_id,
    )


def _add_threads(reviews: dict[int, Review], comments: list[_Comment]) -> None:
    """Give the reviews their threads. A reply goes into the thread that it answers, whoever began that."""
    threads: dict[int, Thread] = {}
    for comment in sorted(comments, key=lambda comment: comment.id):
        if comment.in_reply_to_id in threads:
            threads[comment.in_reply_to_id].replies.append(Reply(login_of(comment.user), comment.body))
        elif comment.pull_request_review_id in reviews:
            threads[comment.id] = _thread_begun_by(comment)
            reviews[comment.pull_request_review_id].threads.append(threads[comment.id])


def _thread_begun_by(comment: _Comment) -> Thread:
    line, quote = None, ""
    if comment.subject_type != "file":
        is_on_a_removed_line = comment.side == "LEFT"
        line, quote = commented_line(
            comment.diff_hunk, None if is_on_a_removed_line else comment.original_line
        )
    return Thread(login_of(comment.user), comment.body, comment.path, line, quote)
