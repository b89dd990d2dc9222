"""This module is the Action's `command: status`, the judge, which sets the statuses of pull requests.

It has the token, and so runs none of a pull request's code. It reads the reviews itself, and takes the result
of the commands from the job that ran them. It serves Gitea and Forgejo too, whose Actions are like GitHub's.
"""

import os
from collections.abc import Callable
from functools import partial

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.cases import CONFLICT, RUNNING, Case, case_of, case_of_update
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.github.events import WakeUp
from sessionkit.forges.github.queue import QUEUE_FOLDER, QueueEntry, pulls_in_group, queue_entry_of
from sessionkit.forges.github_api import GitHub
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import RESULT_NAME, CommandsResult, keep_line, kept_reports, result_among
from sessionkit.forges.statuses import (
    OutOfDate,
    Poster,
    answer_comments_after_the_merge,
    error_on_failure,
    state_of,
    status_name,
    unearned_statuses,
    withdraw,
)
from sessionkit.forges.sweep import sweep
from sessionkit.gate.updates import Update
from sessionkit.git.merging import trial_merge
from sessionkit.git.refs import HEADS
from sessionkit.git.remotes import refs_on
from sessionkit.output.summary import plain_headline

Task = Callable[[], None]  # It judges one commit, and sets its statuses.
_MOST_ATTEMPTS = 3
_NO_RESULT = f"The job {RESULT_NAME} ended with no result. Its log says why. Run it again, or push."
_NOT_RUN = "The checks have not run yet. A maintainer may have to allow them, or to run them again."


class Judge:
    """Sets statuses. It keeps what it `judged`, and the `errors` of what it could not, and goes on."""

    def __init__(self, remote: Remote, default_branch: str, wake_up: WakeUp) -> None:
        self.judged: dict[int, tuple[Case, Verdict]] = {}  # By the pull request's number.
        self.errors: list[SessionkitError] = []
        self._remote = remote
        self._forge = remote.forge
        self._default_branch = default_branch
        self._wake_up = wake_up
        run = os.environ.get("GITHUB_RUN_ID")
        has_a_summary = run and isinstance(self._forge, GitHub)  # Elsewhere, a run's page shows only its log.
        self._link = (
            f"{self._forge.api.server}/{self._forge.name}/actions/runs/{run}" if has_a_summary else None
        )
        self.poster = Poster(remote, self._link, skips_repeats=not wake_up.number and not wake_up.head)

    def set_statuses(self) -> None:
        """Judge what the event is about. If it names nothing, judge all that events may have missed."""
        wake_up = self._wake_up
        if wake_up.number:
            self._judge_pull_request(self._forge.pull_request(wake_up.number))
        elif not wake_up.head:
            for branch, head in self._queue_branches().items():
                if entry := queue_entry_of(branch):
                    self._attempt(partial(self._judge_merge_group, entry, head))
            sweep(self._remote, self._judge_pull_request)
        elif wake_up.is_a_merge_group and (entry := queue_entry_of(wake_up.branch)):
            self._attempt(partial(self._judge_merge_group, entry, wake_up.head))
        else:
            self._attempt(partial(self._judge_commit, wake_up.head))

    def _judge_pull_request(self, pull: PullRequest) -> bool:
        """Judge its commit, and return whether its verdict could change with no sign on the pull request."""
        if pull.merge:
            self._attempt(partial(answer_comments_after_the_merge, self._remote, pull, self.poster))
            return False
        errors_before = len(self.errors)
        self._attempt(partial(self._judge_commit, pull.head))
        if len(self.errors) > errors_before or pull.number not in self.judged:
            return True
        facts = self.judged[pull.number][1].facts
        is_red = not all(result.is_green for result in facts.results)  # Someone may run the job again.
        is_awaited = bool(facts.commands_pending) and not facts.has_a_conflict
        return is_red or is_awaited or facts.forge.outstanding.has_commands

    def _attempt(self, task: Task) -> None:
        try:
            self._repeat_while_out_of_date(task)
        except SessionkitError as error:
            self.errors.append(error)

    def _repeat_while_out_of_date(self, task: Task) -> None:
        for _ in range(_MOST_ATTEMPTS):
            try:
                task()
                return
            except OutOfDate:
                self._forge.api.forget()
        raise SessionkitError("The pull request kept changing while it was being judged. Run this job again.")

    def _judge_commit(self, head: str) -> None:
        """Set the statuses that this commit's open pull requests need, and take other green ones back."""
        remote = self._remote

        def green_statuses() -> list[str]:
            return unearned_statuses(remote, head, open_pulls=(), tips={})

        with error_on_failure(remote, head, green_statuses, self._link):
            pulls = self._forge.open_pull_requests(head)
            tips = remote.fetch_targets(pulls, self._default_branch)

        def verdict_of(pull: PullRequest) -> Verdict:
            return self._whole_verdict(case_of(remote, pull, tips), head)

        self.errors += self.poster.post_verdicts(head, pulls, tips, verdict_of)
        unearned = unearned_statuses(remote, head, pulls, tips)
        if not unearned:
            return
        if not pulls and self._forge.was_merged_at(head, self._wake_up.owner, self._wake_up.branch):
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
        result, why_pending = self._result_of_the_commands(case, head) if case.due.commands else (None, "")
        verdict = case.verdict(result, why_pending)
        self.judged[case.pulls[-1].number] = case, verdict
        return verdict

    def _result_of_the_commands(self, case: Case, head: str) -> tuple[CommandsResult | None, str]:
        """Return the result that the commands' job has reported, or else None and why there is none."""
        pull = case.pulls[-1]
        # A result that can be had only while its run is known is kept as a status, for later judges.
        is_kept_as_a_status = not isinstance(self._forge, GitHub)
        kept = kept_reports(self._forge, pull, head) if is_kept_as_a_status else []
        if (result := result_among(case.due, kept)) and result.is_green:
            return result, ""
        reports = self._forge.job_reports(head, RESULT_NAME, self._wake_up.run)
        states = {report.state for report in reports}
        result = result_among(case.due, reports) or result
        if result and is_kept_as_a_status and all(status.text != result.line for status in kept):
            keep_line(self._forge, pull, result.line)
        if "pending" in states:  # If it was red, someone is running it again.
            return result if result and result.is_green else None, RUNNING
        if result:
            return result, ""
        with self._remote.signed_in():
            if trial_merge(self._remote.repo, str(case.update.base), head) is None:
                return None, CONFLICT
        return None, _NO_RESULT if "error" in states else _NOT_RUN

    def _queue_branches(self) -> dict[str, str]:
        """Return the tip of each branch of a merge queue, by its name."""
        with self._remote.signed_in():
            refs = refs_on(self._remote.repo, self._remote.name, f"{HEADS}{QUEUE_FOLDER}/*")
        return {ref.removeprefix(HEADS): commit for ref, commit in refs.items()}

    def _status_name(self, branch: str, tips: dict[str, str]) -> str:
        return status_name(self._remote, branch, self._default_branch, tips)
