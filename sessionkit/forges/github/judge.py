"""This module is the Action's `command: status`, the judge, which sets the statuses of pull requests.

It has the token, and so runs none of a pull request's code. It reads the reviews itself, and takes the result
of the commands from the job that ran them.
"""

import os
from collections.abc import Callable
from functools import partial

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.cases import RUNNING, Case, case_of, case_of_update
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.github.events import WakeUp
from sessionkit.forges.github.queue import QUEUE_FOLDER, QueueEntry, pulls_in_group, queue_entry_of
from sessionkit.forges.github_api import GitHub
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import RESULT_NAME, result_among
from sessionkit.forges.statuses import (
    OutOfDate,
    error_on_failure,
    post_statuses,
    state_of,
    status_name,
    unearned_statuses,
    withdraw,
)
from sessionkit.gate.updates import Update
from sessionkit.git.refs import HEADS
from sessionkit.git.remotes import refs_on
from sessionkit.output.summary import plain_headline

Task = Callable[[], None]  # It judges one commit, and sets its statuses.
_MOST_ATTEMPTS = 3
_NO_RESULT = f"The job `{RESULT_NAME}` ended with no result. Its log says why. Run it again, or push."
_NOT_RUN = f"The job `{RESULT_NAME}` has not run for this commit and target. Allow its run, or push."


class Judge:
    """Sets statuses. It keeps what it `judged`, and the `errors` of what it could not, and goes on."""

    def __init__(self, remote: Remote, default_branch: str) -> None:
        if not isinstance(remote.forge, GitHub):
            raise SessionkitError(
                "`command: status` is for GitHub. Elsewhere, use `sessionkit gate --pull-request`."
            )
        self.judged: dict[int, tuple[Case, Verdict]] = {}  # By the pull request's number.
        self.errors: list[SessionkitError] = []
        self._remote = remote
        self._forge = remote.forge
        self._default_branch = default_branch
        run = os.environ.get("GITHUB_RUN_ID")
        self._link = f"{self._forge.api.server}/{self._forge.name}/actions/runs/{run}" if run else None

    def set_statuses(self, wake_up: WakeUp) -> None:
        """Judge what the event is about. If it names nothing, judge all that events may have missed."""
        for task in self._tasks_for(wake_up):
            try:
                self._repeat_while_out_of_date(task)
            except SessionkitError as error:
                self.errors.append(error)

    def _tasks_for(self, wake_up: WakeUp) -> list[Task]:
        if wake_up.number:
            return [partial(self._judge_commit, self._forge.pull_request(wake_up.number).head)]
        if not wake_up.head:
            return self._tasks_to_catch_up()
        if wake_up.is_a_merge_group and (entry := queue_entry_of(wake_up.branch)):
            return [partial(self._judge_merge_group, entry, wake_up.head)]
        return [partial(self._judge_commit, wake_up.head, wake_up)]

    def _tasks_to_catch_up(self) -> list[Task]:
        """Return a task for each entry of a merge queue, and then for each head, the most recent first."""
        tasks: list[Task] = []
        for branch, head in self._queue_branches().items():
            if entry := queue_entry_of(branch):
                tasks.append(partial(self._judge_merge_group, entry, head))
        pulls = sorted(self._forge.open_pull_requests(), key=lambda pull: pull.updated_at, reverse=True)
        for head in dict.fromkeys(pull.head for pull in pulls):
            tasks.append(partial(self._judge_unless_red_and_quiet, head))
        return tasks

    def _repeat_while_out_of_date(self, task: Task) -> None:
        for _ in range(_MOST_ATTEMPTS):
            try:
                task()
                return
            except OutOfDate:
                self._forge.api.forget()
        raise SessionkitError("The pull request kept changing while it was being judged. Run this job again.")

    def _judge_unless_red_and_quiet(self, head: str) -> None:
        """Judge a commit, unless it is red, has no review, and nothing has happened since.

        A review can begin or cease to count with no event, as when its giver loses access.
        """
        pulls = self._forge.open_pull_requests(head)
        tips = self._remote.fetch_targets(pulls, self._default_branch)
        red_since = {
            status.name: status.at for status in self._forge.statuses(head) if status.state == "failure"
        }

        def is_red_and_quiet(pull: PullRequest) -> bool:
            name = self._status_name(pull.lands_on, tips)
            return name in red_since and pull.updated_at < red_since[name]

        if not all(map(is_red_and_quiet, pulls)) or any(map(self._forge.reviews, pulls)):
            self._judge_commit(head)

    def _judge_commit(self, head: str, wake_up: WakeUp | None = None) -> None:
        """Set the statuses that this commit's open pull requests need, and take other green ones back."""
        remote = self._remote

        def green_statuses() -> list[str]:
            return unearned_statuses(remote, head, open_pulls=(), tips={})

        with error_on_failure(remote, head, green_statuses, self._link):
            pulls = self._forge.open_pull_requests(head)
            tips = remote.fetch_targets(pulls, self._default_branch)

        def verdict_of(pull: PullRequest) -> Verdict:
            return self._whole_verdict(case_of(remote, pull, tips), head)

        self.errors += post_statuses(remote, head, pulls, tips, verdict_of, self._link)
        unearned = unearned_statuses(remote, head, pulls, tips)
        if not unearned:
            return
        if wake_up and not pulls and self._forge.was_merged(wake_up.owner, wake_up.branch, head):
            return  # It was merged on that green, which stays to tell so.
        withdraw(remote, head, unearned, tips[self._default_branch])

    def _judge_merge_group(self, entry: QueueEntry, head: str) -> None:
        """Set the status of the commit that a merge queue has made for an entry."""
        remote = self._remote
        tips: dict[str, str] = {}
        with error_on_failure(remote, head, lambda: [self._status_name(entry.target, tips)], self._link):
            queue = self._queue_branches()
            if head not in queue.values():
                return  # It has left the queue.
            with remote.signed_in():
                tips = remote.fetch_branches(entry.target, *queue, default=self._default_branch)
                pulls = pulls_in_group(remote, entry.number, head)
            case = case_of_update(remote, Update("merge", head, tips[entry.target], entry.target), *pulls)
            verdict = self._whole_verdict(case, head)
        name = self._status_name(entry.target, tips)
        self._forge.set_status(head, name, state_of(verdict), plain_headline(verdict), self._link)

    def _whole_verdict(self, case: Case, head: str) -> Verdict:
        """Return the verdict with what the commands' job has reported on `head`, and keep it in `judged`."""
        reports = self._forge.job_reports(head, RESULT_NAME) if case.due.commands else []
        states = {report.state for report in reports}
        result = result_among(case.due, reports)
        if "pending" in states:
            why_pending = RUNNING
            if result and not result.is_green:
                result = None  # Someone is running them again.
        elif "error" in states:
            why_pending = _NO_RESULT
        else:
            why_pending = _NOT_RUN
        verdict = case.verdict(result, why_pending)
        self.judged[case.pulls[-1].number] = case, verdict
        return verdict

    def _queue_branches(self) -> dict[str, str]:
        """Return the tip of each branch of a merge queue, by its name."""
        with self._remote.signed_in():
            refs = refs_on(self._remote.repo, self._remote.name, f"{HEADS}{QUEUE_FOLDER}/*")
        return {ref.removeprefix(HEADS): commit for ref, commit in refs.items()}

    def _status_name(self, branch: str, tips: dict[str, str]) -> str:
        return status_name(self._remote, branch, self._default_branch, tips)
