"""This module is `gate --pull-request`, which gives a pull request's whole verdict in one process, in any CI.

A verdict has two halves: the reviews and records, and the result of the commands. If the forge has no result
yet, the first attempt runs the commands. Since that takes a while, a second attempt then asks the forge anew.
"""

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.forges.addresses import remote_for
from sessionkit.forges.cases import CONFLICT, RUNNING, Case, case_of
from sessionkit.forges.forge import Forge, PullRequest, State, Status
from sessionkit.forges.history import History
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import RESULT_NAME, SHORT_ID, CommandsResult, result_among, result_line
from sessionkit.forges.statuses import (
    OutOfDate,
    error_on_failure,
    post_statuses,
    status_name,
    unearned_statuses,
    withdraw,
)
from sessionkit.forges.trust import Trust
from sessionkit.gate.commands import with_results
from sessionkit.gate.updates import Update
from sessionkit.git.merging import trial_merge
from sessionkit.git.repository import Repository

_MOST_ATTEMPTS = 4  # Running the commands takes one.
_STRANGERS_COMMANDS = "The commands wait for a writer to approve it, since its author may not write here."


def judge_pull_request(
    repo: Repository, forge: Forge, number: int, *, posts: bool = False, progress: Progress | None = None
) -> tuple[Update, Verdict]:
    """Return a pull request's update and its verdict. Its commands run unless the forge has their result.

    If it `posts`, the statuses of its commit are set. Where no verdict can be had, they are set to an error,
    and SessionkitError is raised.
    """
    pull = forge.pull_request(number)
    attempts = _Attempts(Remote(repo, forge, remote_for(repo, forge, pull)), posts, progress)
    options = ["--post-status"] if posts else []
    judge_again = Cure("sessionkit gate --pull-request", pull.url, *options)
    for _ in range(_MOST_ATTEMPTS):
        try:
            update, verdict = attempts.judge(pull)
        except OutOfDate:
            forge.api.forget()
            pull = forge.pull_request(number)
        else:
            return update, _with_a_notice_on_reviews(verdict, pull)
    raise SessionkitError(f"{pull.url} kept changing while it was being judged. Judge it again:", judge_again)


class _Attempts:
    """Judges one pull request, as often as it takes, and remembers the commands that it has run meanwhile."""

    def __init__(self, remote: Remote, posts: bool, progress: Progress | None) -> None:
        self._remote = remote
        self._forge = remote.forge
        self._posts = posts
        self._progress = progress
        self._tips: dict[str, str] = {}  # Where each branch that was fetched stands.
        self._ran_here: dict[tuple[str, str], CommandsResult] = {}  # By the head and the commands' digest.

    def judge(self, pull: PullRequest) -> tuple[Update, Verdict]:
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
        if run_on is None:
            return case.update, verdict
        with error_on_failure(self._remote, pull.head, its_status):
            self._run_commands(case, run_on)
        raise OutOfDate

    def _known_result(self, case: Case, *, may_run_again: bool = False) -> CommandsResult | None:
        """Return the result from an earlier attempt or from the forge, or None if there is none to go by."""
        (pull,) = case.pulls
        if ran := self._ran_here.get((pull.head, case.due.digest)):
            facts = replace(case.due.facts, results=ran.facts.results, proofs=ran.facts.proofs)
            return ran._replace(facts=facts)
        if not case.due.commands:
            return None
        statuses = self._forge.statuses(pull.head)
        reports = [status for status in statuses if status.name == _result_status_name(pull)]
        result = result_among(case.due, reports)
        if result and not result.is_green and may_run_again and self._is_a_retry(case, result, statuses):
            return None
        return result

    def _is_a_retry(self, case: Case, red: CommandsResult, statuses: list[Status]) -> bool:
        """Return whether someone wants red commands run again, and not just a review or an edit judged."""
        (pull,) = case.pulls
        has_target_moved = not str(case.update.base).startswith(red.base)
        if not self._posts or has_target_moved:
            return True
        # If the last verdict is newer than everything on the pull request, no event has asked for this one.
        name = self._status_name(pull)
        return any(status.name == name and pull.updated_at < status.at for status in statuses)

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
            return None, CONFLICT.format(target=pull.target)
        return merge, RUNNING

    def _run_commands(self, case: Case, merge: str) -> None:
        """Run the commands on the merge. Keep their result for the next attempt, and post it if asked to."""
        (pull,) = case.pulls
        base = str(case.update.base)
        update = replace(case.update, trial_merge=merge)
        change = update.change(self._remote.repo)
        facts = with_results(change, update, case.due.facts, list(case.due.commands), self._progress)
        line = result_line(case.due, facts, base)
        is_green = line.startswith("Passed")
        self._ran_here[pull.head, case.due.digest] = CommandsResult(facts, base[:SHORT_ID], is_green)
        if self._posts and not pull.merge:
            state: State = "success" if is_green else "failure"
            self._forge.set_status(pull.head, _result_status_name(pull), state, line)

    def _post(self, pull: PullRequest, verdict: Verdict, open_pulls: list[PullRequest]) -> None:
        """Set the commit's statuses. The other pull requests at it are judged too, but run no command."""

        def verdict_of(other: PullRequest) -> Verdict:
            if other is pull:
                return verdict
            case = case_of(self._remote, other, self._tips)
            return case.verdict(self._known_result(case), f"The commands have not run for #{other.number}.")

        errors = post_statuses(self._remote, pull.head, open_pulls, self._tips, verdict_of)
        if errors:
            raise errors[0]

    def _status_name(self, pull: PullRequest) -> str:
        return status_name(self._remote, pull.lands_on, pull.default_branch, self._tips)


def _result_status_name(pull: PullRequest) -> str:
    """Return the name of the status under which the result of the pull request's commands is left."""
    return RESULT_NAME if pull.target == pull.default_branch else f"{RESULT_NAME} into {pull.target}"


def _with_a_notice_on_reviews(verdict: Verdict, pull: PullRequest) -> Verdict:
    if verdict.facts.policy.forge.reviews or not verdict.facts.purpose:
        return verdict
    remark = f"An Approve is no validation here: the policy on {pull.target} lacks forge.reviews."
    return replace(verdict, notices=(*verdict.notices, Notice("gate", remark)))
