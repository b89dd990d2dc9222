"""This module is `gate --pull-request` and `gate --open`, which give whole verdicts in any CI.

A verdict has two halves: the reviews and records, and the result of the commands. If the forge has no result
yet, the first attempt runs the commands. Since that takes a while, a second attempt then asks the forge anew.
"""

import contextlib
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.forges.addresses import remote_for
from sessionkit.forges.cases import CONFLICT, RUNNING, Case, case_of
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.forges.history import History
from sessionkit.forges.our_comment import our_comments
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import (
    SHORT_ID,
    CommandsResult,
    keep_line,
    kept_reports,
    result_among,
    result_line,
)
from sessionkit.forges.statuses import (
    OutOfDate,
    Poster,
    answer_comments_after_the_merge,
    error_on_failure,
    status_name,
    unearned_statuses,
    withdraw,
)
from sessionkit.forges.sweep import sweep
from sessionkit.forges.trust import Trust
from sessionkit.gate.commands import with_results
from sessionkit.gate.updates import Update
from sessionkit.git.merging import trial_merge
from sessionkit.git.repository import Repository

_MOST_ATTEMPTS = 4  # Running the commands takes one.
_STRANGERS_COMMANDS = "The checks will run once someone who can write here has approved it."


class Swept(NamedTuple):
    """What `gate --open` found. The `unchanged` pull requests are as they were when they were last judged."""

    verdicts: dict[str, Verdict]  # By the pull request's address.
    errors: dict[str, SessionkitError]  # Of those that could not be judged.
    complaints: list[str]  # Why a comment could not be written.
    unchanged: int


def judge_pull_request(
    repo: Repository, forge: Forge, number: int, *, posts: bool = False, progress: Progress | None = None
) -> tuple[Update, Verdict]:
    """Return a pull request's update and its verdict. Its commands run unless the forge has their result.

    If it `posts`, the statuses of its commit are set, and its comment is kept. Where no verdict can be had,
    they are set to an error, and SessionkitError is raised.
    """
    pull = forge.pull_request(number)
    remote = Remote(repo, forge, remote_for(repo, forge, pull))
    return _Attempts(remote, progress, posts=posts, is_in_a_sweep=False).until_up_to_date(pull)


def judge_open(repo: Repository, forge: Forge, *, posts: bool, progress: Progress | None = None) -> Swept:
    """Judge the open pull requests, and go on past any that fails. If it `posts`, it skips unchanged ones."""
    remote = Remote(repo, forge, remote_for(repo, forge))
    attempts = _Attempts(remote, progress, posts=posts, is_in_a_sweep=True)
    verdicts: dict[str, Verdict] = {}
    errors: dict[str, SessionkitError] = {}

    def judge_one(pull: PullRequest) -> bool:
        errors.pop(pull.url, None)
        verdicts.pop(pull.url, None)
        try:
            if not pull.is_open:
                attempts.tidy_up_after(pull)
                return False
            _, verdicts[pull.url] = attempts.until_up_to_date(pull)
        except SessionkitError as error:
            errors[pull.url] = error
            return True
        return verdicts[pull.url].facts.forge.outstanding.has_commands

    unchanged = 0
    if posts:
        unchanged = sum(pull.url not in verdicts | errors for pull in sweep(remote, judge_one))
    else:
        for pull in forge.open_pull_requests():
            judge_one(pull)
    return Swept(verdicts, errors, list(dict.fromkeys(attempts.poster.complaints)), unchanged)


class _Attempts:
    """Judges a pull request as often as it takes, and remembers the commands that it has run meanwhile."""

    def __init__(
        self, remote: Remote, progress: Progress | None, *, posts: bool, is_in_a_sweep: bool
    ) -> None:
        self._remote = remote
        self._forge = remote.forge
        self._progress = progress
        self._posts = posts
        self._is_in_a_sweep = is_in_a_sweep
        self.poster = Poster(remote, skips_repeats=is_in_a_sweep)
        self._tips: dict[str, str] = {}  # Where each branch that was fetched stands.
        self._ran_here: dict[tuple[str, str], CommandsResult] = {}  # By the head and the commands' digest.

    def until_up_to_date(self, pull: PullRequest) -> tuple[Update, Verdict]:
        """Return the update and the verdict, from the first attempt during which nothing changed."""
        for _ in range(_MOST_ATTEMPTS):
            try:
                update, verdict = self._judge(pull)
            except OutOfDate:
                self._forge.api.forget()
                pull = self._forge.pull_request(pull.number)
            else:
                complaints = [] if self._is_in_a_sweep else self.poster.complaints  # It tells them once.
                remarks = dict.fromkeys([*_remarks_on_reviews(verdict, pull), *complaints])
                notices = (*verdict.notices, *(Notice("gate", remark) for remark in remarks))
                return update, replace(verdict, notices=notices)
        options = ["--post-status"] if self._posts else []
        judge_again = Cure("sessionkit gate --pull-request", pull.url, *options)
        raise SessionkitError(
            f"{pull.url} kept changing while it was being judged. Judge it again:", judge_again
        )

    def tidy_up_after(self, closed: PullRequest) -> None:
        """Do what a closed pull request still needs, without running a command. Its target may be gone."""
        remote = self._remote
        if closed.merge:
            answer_comments_after_the_merge(remote, closed, self.poster)
            return
        others = self._forge.open_pull_requests(closed.head)
        tips = remote.fetch_targets(others, closed.default_branch)
        withdraw(
            remote,
            closed.head,
            unearned_statuses(remote, closed.head, others, tips),
            tips[closed.default_branch],
        )
        if others:  # Their status may have rested on this one.
            self.until_up_to_date(others[0])

    def _judge(self, pull: PullRequest) -> tuple[Update, Verdict]:
        """Return the verdict. Raises OutOfDate if the forge has to be asked again, as after the commands."""
        posts = self._posts and not pull.merge

        def its_status() -> list[str]:
            return [self._status_name(pull)] if posts and pull.is_open else []

        with error_on_failure(self._remote, pull.head, its_status):
            at_this_commit = self._forge.open_pull_requests(pull.head) if posts else []
            others = [other for other in at_this_commit if other.number != pull.number]
            self._tips = self._remote.fetch_targets([pull, *others], pull.default_branch)
            open_pulls = [pull, *others] if pull.is_open else others
            if posts:
                unearned = unearned_statuses(self._remote, pull.head, open_pulls, self._tips)
                withdraw(self._remote, pull.head, unearned, self._tips[pull.default_branch])
            case = case_of(self._remote, pull, self._tips, posts_status=self._posts)
            result = self._known_result(case, may_run_again=True)
            run_on, why_pending = None, ""
            if case.due.commands and result is None:
                run_on, why_pending = self._where_to_run(case)
        verdict = case.verdict(result, why_pending)
        if posts:
            self._post(pull, verdict, open_pulls)
        elif self._posts:
            self.poster.comment(pull, verdict)
        if run_on is None:
            return case.update, verdict
        with error_on_failure(self._remote, pull.head, its_status):
            self._run_commands(case, run_on)
        raise OutOfDate

    def _known_result(self, case: Case, *, may_run_again: bool = False) -> CommandsResult | None:
        """Return the result from an earlier attempt or from the forge, or None if there is none to go by."""
        (pull,) = case.pulls
        if ran := self._ran_here.get((pull.head, case.due.digest)):
            facts = replace(
                case.due.facts,
                results=ran.facts.results,
                proofs=ran.facts.proofs,
                old_tests=ran.facts.old_tests,
            )
            return ran._replace(facts=facts)
        if not case.due.commands:
            return None
        result = result_among(case.due, kept_reports(self._forge, pull, pull.head))
        if result and not result.is_green and may_run_again and self._is_a_retry(case, result):
            return None
        return result

    def _is_a_retry(self, case: Case, red: CommandsResult) -> bool:
        """Return whether someone wants red commands run again, and not just a review or an edit judged."""
        (pull,) = case.pulls
        has_target_moved = not str(case.update.base).startswith(red.base)
        if not self._posts or has_target_moved:
            return True
        if self._is_in_a_sweep:
            return False
        # If the last verdict is newer than everything on the pull request, no event has asked for this one.
        name, last_event_at = self._status_name(pull), self._last_event_at(pull)
        return any(
            status.name == name and last_event_at < status.at for status in self._forge.statuses(pull.head)
        )

    def _last_event_at(self, pull: PullRequest) -> str:
        """Return when the pull request last changed, where our own comment on it is no change."""
        with contextlib.suppress(SessionkitError):  # A token that cannot tell who it is has written none.
            ours = our_comments(self._forge, pull.number)
            if any(pull.updated_at in (comment.at, comment.updated_at) for comment in ours):
                others = [comment.at for comment in self._forge.comments(pull.number) if comment not in ours]
                return max([*others, *(review.at for review in self._forge.reviews(pull))], default="")
        return pull.updated_at

    def _where_to_run(self, case: Case) -> tuple[str | None, str]:
        """Return the commit to run the commands on, or None if they may not run, and what to say now."""
        (pull,) = case.pulls
        if pull.merge:
            return pull.merge, RUNNING
        with self._remote.signed_in():
            policy = case.due.facts.policy
            history = History(self._remote, pull, case.update.base, policy, case.update.ruled_by)
            # A command can read the token from this process, whatever is kept out of its own environment.
            if not Trust(history).may_run_beside_the_token():
                return None, _STRANGERS_COMMANDS
            merge = trial_merge(self._remote.repo, str(case.update.base), pull.head)
        if merge is None:
            return None, CONFLICT
        return merge, RUNNING

    def _run_commands(self, case: Case, merge: str) -> None:
        """Run the commands on the merge. Keep their result for the next attempt, and post it if asked to."""
        (pull,) = case.pulls
        base = str(case.update.base)
        update = replace(case.update, trial_merge=merge)
        change = update.change(self._remote.repo)
        facts = with_results(change, update, case.due.facts, list(case.due.commands), self._progress)
        line = result_line(case.due, facts, base)
        result = CommandsResult(facts, base[:SHORT_ID], line, is_green=line.startswith("Passed"))
        self._ran_here[pull.head, case.due.digest] = result
        if self._posts and not pull.merge:
            keep_line(self._forge, pull, line)

    def _post(self, pull: PullRequest, verdict: Verdict, open_pulls: list[PullRequest]) -> None:
        """Set the commit's statuses. The other pull requests at it are judged too, but run no command."""

        def verdict_of(other: PullRequest) -> Verdict:
            if other is pull:
                return verdict
            case = case_of(self._remote, other, self._tips)
            return case.verdict(self._known_result(case), "Its checks have not run yet.")

        errors = self.poster.post_verdicts(pull.head, open_pulls, self._tips, verdict_of)
        if errors:
            raise errors[0]

    def _status_name(self, pull: PullRequest) -> str:
        return status_name(self._remote, pull.lands_on, pull.default_branch, self._tips)


def _remarks_on_reviews(verdict: Verdict, pull: PullRequest) -> list[str]:
    if verdict.facts.policy.forge.reviews or not verdict.facts.purpose:
        return []
    return [f"An Approve is no validation here: the policy on {pull.target} lacks forge.reviews."]
