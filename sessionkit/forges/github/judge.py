"""The Action's `command: status`, the judge. It has the token, and runs none of a pull request's code."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.cases import Case, case_of, case_of_update
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.github.events import Wake
from sessionkit.forges.github.forge import GitHub
from sessionkit.forges.github.queue import QUEUE, Entry, entry_of, pulls_in_group
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import COMMANDS
from sessionkit.forges.statuses import (
    Moved,
    error_on_failure,
    left_green,
    post_statuses,
    state_of,
    status_name,
    withdraw,
)
from sessionkit.gate.updates import Update
from sessionkit.git.refs import HEADS
from sessionkit.git.remotes import refs_on
from sessionkit.output.summary import plain_headline

_TRIES = 3
_UNDER_WAY = "The commands are running."
_NO_RESULT = f"The job `{COMMANDS}` ended with no result. Its log says why. Run it again, or push."
_NOT_RUN = f"The job `{COMMANDS}` has not run for this commit and target. Allow its run, or push."


class Judge:
    """Sets statuses. It keeps what it `judged`, and the `errors` of what it could not, and goes on."""

    def __init__(self, remote: Remote, default_branch: str) -> None:
        if not isinstance(remote.forge, GitHub):
            raise SessionkitError(
                "`command: status` is for GitHub. Elsewhere, use `sessionkit gate --pull-request`."
            )
        self._remote, self._forge, self._default = remote, remote.forge, default_branch
        run = os.environ.get("GITHUB_RUN_ID")
        self._link = f"{self._forge.api.server}/{self._forge.name}/actions/runs/{run}" if run else None
        self.judged: dict[int, tuple[Case, Verdict]] = {}  # By the pull request's number.
        self.errors: list[SessionkitError] = []

    def answer(self, wake: Wake) -> None:
        """Judge what the event is about. If it names nothing, judge all that events may have missed."""
        jobs: list[Callable[[], None]]
        if wake.number:
            jobs = [partial(self._judge_commit, self._forge.pull_request(wake.number).head, None)]
        elif wake.head and wake.is_a_merge_group and (entry := entry_of(wake.branch)):
            jobs = [partial(self._judge_group, entry, wake.head)]
        elif wake.head:
            jobs = [partial(self._judge_commit, wake.head, wake)]
        else:
            jobs = list(self._catching_up())
        for job in jobs:
            try:
                self._until_settled(job)
            except SessionkitError as error:
                self.errors.append(error)

    def _catching_up(self) -> Iterator[Callable[[], None]]:
        for branch, head in self._queue().items():
            if entry := entry_of(branch):
                yield partial(self._judge_group, entry, head)
        pulls = sorted(self._forge.open_pull_requests(), key=lambda pull: pull.updated_at, reverse=True)
        for head in dict.fromkeys(pull.head for pull in pulls):
            yield partial(self._judge_unless_red_and_quiet, head)

    def _until_settled(self, job: Callable[[], None]) -> None:
        for _ in range(_TRIES):
            try:
                return job()
            except Moved:
                self._forge.api.forget()
        raise SessionkitError("The pull request kept changing while it was being judged. Run this job again.")

    def _judge_unless_red_and_quiet(self, head: str) -> None:
        """Judge a commit, unless it is red, has no review, and nothing has happened since.

        A review can begin or cease to count with no event, as when its giver loses access.
        """
        pulls = self._forge.open_pull_requests(head)
        tips = self._fetch_for(pulls)
        red_since = {each.name: each.at for each in self._forge.statuses(head) if each.state == "failure"}
        is_quiet = all(pull.updated_at < red_since.get(self._name(pull.lands_on, tips), "") for pull in pulls)
        if not is_quiet or any(map(self._forge.reviews, pulls)):
            self._judge_commit(head, None)

    def _judge_commit(self, head: str, wake: Wake | None) -> None:
        remote = self._remote
        with error_on_failure(remote, head, lambda: left_green(remote, head, (), {}), self._link):
            pulls = self._forge.open_pull_requests(head)
            tips = self._fetch_for(pulls)

        def verdict_of(pull: PullRequest) -> Verdict:
            return self._with_commands(case_of(remote, pull, tips), head)

        self.errors += post_statuses(remote, head, pulls, tips, verdict_of, self._link)
        unearned = left_green(remote, head, pulls, tips)
        if unearned and not (wake and not pulls and self._forge.was_merged(wake.owner, wake.branch, head)):
            withdraw(remote, head, unearned, tips[self._default])

    def _judge_group(self, entry: Entry, head: str) -> None:
        remote, tips = self._remote, dict[str, str]()
        with error_on_failure(remote, head, lambda: [self._name(entry.target, tips)], self._link):
            queue = self._queue()
            if head not in queue.values():
                return  # It has left the queue.
            with remote.signed_in():
                tips = remote.fetch_branches(entry.target, *queue, default=self._default)
                pulls = pulls_in_group(remote, entry.number, head)
            case = case_of_update(remote, Update("merge", head, tips[entry.target], entry.target), *pulls)
            verdict = self._with_commands(case, head)
        name = self._name(entry.target, tips)
        self._forge.set_status(head, name, state_of(verdict), plain_headline(verdict), self._link)

    def _with_commands(self, case: Case, head: str) -> Verdict:
        reports = self._forge.job_reports(head, COMMANDS) if case.due.commands else []
        states = {report.state for report in reports}
        found = case.found_in(reports)
        if found and not found.is_green and "pending" in states:
            found = None  # Someone is running them again.
        pending = _UNDER_WAY if "pending" in states else _NO_RESULT if "error" in states else _NOT_RUN
        verdict = case.verdict(found, pending)
        self.judged[case.pulls[-1].number] = case, verdict
        return verdict

    def _fetch_for(self, pulls: list[PullRequest]) -> dict[str, str]:
        wanted = (branch for pull in pulls for branch in (pull.lands_on, pull.target))
        with self._remote.signed_in():
            return self._remote.fetch_branches(*wanted, default=self._default)

    def _queue(self) -> dict[str, str]:
        with self._remote.signed_in():
            refs = refs_on(self._remote.repo, self._remote.name, f"{HEADS}{QUEUE}/*")
        return {ref.removeprefix(HEADS): commit for ref, commit in refs.items()}

    def _name(self, branch: str, tips: dict[str, str]) -> str:
        return status_name(self._remote, branch, self._default, tips)
