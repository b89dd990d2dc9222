"""This module asks GitHub, or GitHub Enterprise Server, what `Forge` needs to know.

The hard part is which commit a reviewer approved, since GitHub moves a review's `commit_id` along with the
branch. See `GitHub._approved_head`. The Action that runs on GitHub is in the package `github`.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import ClassVar, Generic, Literal
from urllib.parse import quote

from msgspec import Struct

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
    RepositoryRow,
    Review,
    ReviewVerdict,
    Sha,
    Status,
    Suggestion,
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
# A comment's `updated_at` also moves when nobody has edited it, as when its review is submitted.
_EDITED_QUERY = "query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt } } }"
_VIEWER_QUERY = "query { viewer { login } }"  # The REST API tells only a person's token who it is.
_LONGEST_ERROR = 300

# These are the shapes of the API's answers, with only the fields that are read.


class _Review(Struct):
    id: int
    state: Literal["APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED", "PENDING"]
    user: User | None
    commit_id: Sha | None
    body: str | None = None
    submitted_at: datetime | None = None


class _Comment(CommentRow, kw_only=True):
    path: str
    diff_hunk: str
    original_commit_id: Sha
    pull_request_review_id: int | None
    in_reply_to_id: int | None = None
    original_line: int | None = None
    original_start_line: int | None = None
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


class _GraphAnswer(Struct, Generic[T]):
    data: T | None = None
    errors: list[_GraphError] = []


class _PullOfRepository(Struct, rename="camel"):
    pull_request: _History | None


class _HistoryData(Struct):
    repository: _PullOfRepository | None


class _Edited(Struct, rename="camel"):
    last_edited_at: datetime | None


class _EditedData(Struct):
    node: _Edited | None


class _ViewerData(Struct):
    viewer: User


class _RequiredCheck(Struct):
    context: str


class _RuleParameters(Struct):
    required_status_checks: list[_RequiredCheck] = []
    required_approving_review_count: int = 0
    dismiss_stale_reviews_on_push: bool = False


class _Rule(Struct):
    parameters: _RuleParameters | None = None


class _ClassicChecks(Struct):
    contexts: list[str] = []


class _ClassicReviews(Struct):
    required_approving_review_count: int = 0
    dismiss_stale_reviews: bool = False


class _ClassicProtection(Struct):
    enabled: bool = True
    required_status_checks: _ClassicChecks | None = None
    required_pull_request_reviews: _ClassicReviews | None = None


class _Branch(Struct):
    protection: _ClassicProtection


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

    dialect = "github"
    pull_request_word = "pull"
    permissions = (
        "`contents: read`, `pull-requests: read` and `actions: read`, "
        "with `checks: read` and `statuses: write` to post a status, "
        "`pull-requests: write` to comment and `contents: write` to record"
    )
    # The next version no longer says at which commit a pull request was merged.
    headers: ClassVar[dict[str, str]] = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
    }
    protection_page = "settings/rules"
    commits_path = "commits"
    push_log_endings = ("/activity",)
    last_updated_first: ClassVar[dict[str, str]] = {"sort": "updated", "direction": "desc"}

    def landed_by(self, commit: str) -> int | None:
        for row in self.api.whole_list(f"{self.path}/commits/{commit}/pulls", list[_ListedPull]):
            if row.merged_at and row.merge_commit_sha == commit:  # The others only hold the commit.
                return row.number
        return None

    def was_merged_at(self, head: str, owner: str, branch: str) -> bool:
        if not branch:
            return False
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
        _add_suggestions({review.id: review for review in reviews}, comments)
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

    def writers(self) -> list[str]:
        return [
            user.login
            for user in self.api.whole_list(f"{self.path}/collaborators", list[User], permission="push")
        ]

    def members_of(self, team: str) -> list[str]:
        organisation, _, name = team.partition("/")
        path = f"/orgs/{quote(organisation, safe='')}/teams/{quote(name.lower(), safe='')}/members"
        if self.api.is_refused(path, 403, 404, **PAGE_SIZE):
            raise SessionkitError(
                f"GitHub will not say who is in the team @{team}. Check its name, and use a token that has "
                "`members: read` on the organisation. A workflow's own token never has."
            )
        return [user.login for user in self.api.whole_list(path, list[User])]

    def own_login(self) -> str:
        answer = self._ask_graph("whose token this is", _VIEWER_QUERY, {}, _GraphAnswer[_ViewerData])
        return answer.viewer.login

    def comments(self, number: int) -> list[IssueComment]:
        rows = self.api.whole_list(f"{self.path}/issues/{number}/comments", list[CommentRow])
        return [row.as_comment() for row in rows]

    def was_edited(self, post: Post) -> bool:
        what = f"whether comment {post.id} was edited"
        node = self._ask_graph(what, _EDITED_QUERY, {"id": post.node_id}, _GraphAnswer[_EditedData]).node
        return node is None or node.last_edited_at is not None

    def protection_of(self, branch: str) -> Protection:
        """Return what the branch's rulesets and its classic protection demand together."""
        name = quote(branch, safe="")
        rules = self.api.whole_list(f"{self.path}/rules/branches/{name}", list[_Rule])
        demands = [rule.parameters for rule in rules if rule.parameters]
        statuses = [check.context for demand in demands for check in demand.required_status_checks]
        approvals = max((demand.required_approving_review_count for demand in demands), default=0)
        dismisses = any(demand.dismiss_stale_reviews_on_push for demand in demands)

        classic = self.api.get(f"{self.path}/branches/{name}", _Branch).protection
        if classic.enabled:
            statuses += classic.required_status_checks.contexts if classic.required_status_checks else []
            whole = self.api.find(f"{self.path}/branches/{name}/protection", _ClassicProtection, 403, 404)
            if whole is None:  # Only an administrator is shown the rest.
                return Protection(
                    statuses=tuple(statuses),
                    approvals=approvals or None,
                    dismisses_stale_approvals=dismisses or None,
                )
            reviews = whole.required_pull_request_reviews or _ClassicReviews()
            approvals = max(approvals, reviews.required_approving_review_count)
            dismisses = dismisses or reviews.dismiss_stale_reviews
        return Protection(statuses=tuple(statuses), approvals=approvals, dismisses_stale_approvals=dismisses)

    def logged_pushes(self, pull: PullRequest, *, since_opening: bool) -> list[Push]:
        """Return the pushes in the branch's activity or, where a fork's is hidden, other traces of them."""
        logged = []
        if pull.source:
            logged = self._activity(pull.source, pull.branch, pull.opened_at, from_creation=not since_opening)
        return logged or self._traces_of_pushes(pull)

    def pushes_to(self, branch: str, since: str) -> list[Push]:
        return self._activity(self.name, branch, since, from_creation=False)

    def job_reports(self, commit: str, job: str, woken_by: int | None) -> list[Status]:
        """Return what `Forge.job_reports` does. On GitHub, the line is one of the job's annotations."""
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

    def _shown_with(self, pull: PullRequest, comment: IssueComment) -> tuple[str | None, str | None]:
        return self._head_before(pull, comment.at), self._target_left_after(pull, comment.at)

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
        what = f"the history of {pull.url}"
        repository = self._ask_graph(what, _HISTORY_QUERY, variables, _GraphAnswer[_HistoryData]).repository
        history = repository.pull_request if repository else None
        if history is None:
            raise SessionkitError(f"GitHub would not give {what}. The token needs {self.permissions}.")
        if history.targets.page_info.has_previous_page:
            raise SessionkitError(f"{pull.url} has had over 100 targets. Open a new pull request.")
        return history

    def _ask_graph(
        self, what: str, query: str, variables: Mapping[str, object], shape: type[_GraphAnswer[T]]
    ) -> T:
        """Return the data in GraphQL's answer. If there is none, `what` names it in the error."""
        url = f"{self.api.url.removesuffix('/v3')}/graphql"
        answer = self.api.query(url, {"query": query, "variables": variables}, shape)
        if answer.errors or answer.data is None:
            errors = "; ".join(error.message for error in answer.errors)[:_LONGEST_ERROR]
            raise SessionkitError(
                f"GitHub would not give {what}: {errors}. The token needs {self.permissions}."
            )
        return answer.data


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


def _add_suggestions(reviews: dict[int, Review], comments: list[_Comment]) -> None:
    for comment in comments:
        review, last_line = reviews.get(comment.pull_request_review_id or 0), comment.original_line
        if review and last_line and comment.side != "LEFT" and re.search("[`~]{3} *suggestion", comment.body):
            suggestion = Suggestion(
                id=comment.id,
                by=login_of(comment.user),
                text=comment.body,
                at=record_time(comment.created_at),
                updated_at=record_time(comment.updated_at),
                node_id=comment.node_id,
                commit=comment.original_commit_id,
                path=comment.path,
                first_line=comment.original_start_line or last_line,
                last_line=last_line,
            )
            review.suggestions.append(suggestion)


def _thread_begun_by(comment: _Comment) -> Thread:
    line, text = None, ""
    if comment.subject_type != "file":
        is_on_a_removed_line = comment.side == "LEFT"
        line, text = commented_line(
            comment.diff_hunk, None if is_on_a_removed_line else comment.original_line
        )
    return Thread(login_of(comment.user), comment.body, comment.path, line, text)
