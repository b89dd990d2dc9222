"""`gate --pull-request`: both halves of a pull request's verdict in one process, for any CI."""

from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Notice, Verdict
from sessionkit.forges.addresses import remote_for
from sessionkit.forges.cases import CONFLICT, Case, case_of
from sessionkit.forges.forge import Forge, PullRequest, Status
from sessionkit.forges.reading import Reader
from sessionkit.forges.remote import Remote
from sessionkit.forges.results import COMMANDS, Found, line_for
from sessionkit.forges.statuses import (
    Moved,
    error_on_failure,
    left_green,
    post_statuses,
    status_name,
    withdraw,
)
from sessionkit.gate.commands import with_results
from sessionkit.gate.updates import Update
from sessionkit.git.merging import trial_merge
from sessionkit.git.repository import Repository

_TRIES = 4  # Running the commands takes one.
_RUNNING = "The commands are running."
_STRANGER = "The commands wait for a writer to approve it, since its author may not write here."


def judge_pull_request(
    repo: Repository, forge: Forge, number: int, *, posts: bool = False, progress: Progress | None = None
) -> tuple[Update, Verdict]:
    """Judge a pull request, and run its commands unless the forge has their result.

    If it `posts`, the statuses of its commit are set: to an error, where no verdict can be had.
    """
    pull = forge.pull_request(number)
    judging = _Judging(Remote(repo, forge, remote_for(repo, forge, pull)), posts, progress)
    again = Cure("sessionkit gate --pull-request", pull.url, *(["--post-status"] if posts else []))
    for _ in range(_TRIES):
        try:
            update, verdict = judging.attempt(pull)
        except Moved:
            forge.api.forget()
            pull = forge.pull_request(number)
        else:
            return update, _with_a_notice_on_reviews(verdict, pull)
    raise SessionkitError(f"{pull.url} kept changing while it was being judged. Judge it again:", again)


class _Judging:
    def __init__(self, remote: Remote, posts: bool, progress: Progress | None) -> None:
        self._remote, self._forge, self._posts, self._progress = remote, remote.forge, posts, progress
        self._tips: dict[str, str] = {}
        self._ran: dict[tuple[str, str], Found] = {}  # By the head, and the digest of the commands.

    def attempt(self, pull: PullRequest) -> tuple[Update, Verdict]:
        """Return the verdict. Raises Moved where the forge has to be asked again, as after the commands."""
        remote, posts = self._remote, self._posts and not pull.merge

        def own_status() -> list[str]:
            return [self._status_name(pull)] if posts and pull.is_open else []

        with error_on_failure(remote, pull.head, own_status):
            pulls = self._forge.open_pull_requests(pull.head) if posts else []
            others = [each for each in pulls if each.number != pull.number]
            wanted = (branch for each in (pull, *others) for branch in (each.lands_on, each.target))
            with remote.signed_in():
                self._tips = remote.fetch_branches(*wanted, default=pull.default_branch)
            if posts:
                unearned = left_green(remote, pull.head, _open_among(pull, *others), self._tips)
                withdraw(remote, pull.head, unearned, self._tips[pull.default_branch])
            case = case_of(remote, pull, self._tips, posts_status=self._posts)
            found = self._result_of(case, may_run_again=True)
            merge, pending = (None, "") if found or not case.due.commands else self._place_to_run(case)
        verdict = case.verdict(found, pending)
        if posts:
            self._post(pull, verdict, others)
        if merge is None:
            return case.update, verdict
        with error_on_failure(remote, pull.head, own_status):
            self._run(case, merge)
        raise Moved

    def _result_of(self, case: Case, *, may_run_again: bool = False) -> Found | None:
        (pull,) = case.pulls
        if not case.due.commands or (pull.head, case.due.digest) in self._ran:
            found = self._ran.get((pull.head, case.due.digest))
            return found and found._replace(
                facts=replace(case.due.facts, results=found.facts.results, proofs=found.facts.proofs)
            )
        statuses = self._forge.statuses(pull.head)
        found = case.found_in(status for status in statuses if status.name == _name_of_result(pull))
        if found and not found.is_green and may_run_again and self._is_a_retry(case, found, statuses):
            return None
        return found

    def _is_a_retry(self, case: Case, red: Found, statuses: list[Status]) -> bool:
        """Return whether someone wants red commands run again, and not just a review or an edit judged."""
        (pull,) = case.pulls
        if not self._posts or not str(case.update.base).startswith(red.base):
            return True
        name = self._status_name(pull)
        return any(status.name == name and pull.updated_at < status.at for status in statuses)

    def _place_to_run(self, case: Case) -> tuple[str | None, str]:
        """Return the commit to run the commands on, or None if they may not run, and what to say now."""
        (pull,), update, remote = case.pulls, case.update, self._remote
        if pull.merge:
            return pull.merge, _RUNNING
        with remote.signed_in():
            # A command can read the token from this process, whatever is kept out of its own environment.
            if not Reader(
                remote, pull, update.base, case.due.facts.policy, update.ruled_by
            ).may_run_beside_the_token():
                return None, _STRANGER
            merge = trial_merge(remote.repo, str(update.base), pull.head)
        return merge, _RUNNING if merge else CONFLICT.format(target=pull.target)

    def _run(self, case: Case, merge: str) -> None:
        (pull,), base = case.pulls, str(case.update.base)
        update = replace(case.update, trial_merge=merge)
        change = update.change(self._remote.repo)
        facts = with_results(change, update, case.due.facts, list(case.due.commands), self._progress)
        line = line_for(case.due, facts, base)
        is_green = line.startswith("Passed")
        self._ran[pull.head, case.due.digest] = Found(facts, base[:12], is_green)
        if self._posts and not pull.merge:
            self._forge.set_status(
                pull.head, _name_of_result(pull), "success" if is_green else "failure", line
            )

    def _post(self, pull: PullRequest, verdict: Verdict, others: list[PullRequest]) -> None:
        def verdict_of(each: PullRequest) -> Verdict:
            if each is pull:
                return verdict
            case = case_of(self._remote, each, self._tips)
            return case.verdict(self._result_of(case), f"The commands have not run for #{each.number}.")

        if errors := post_statuses(
            self._remote, pull.head, _open_among(pull, *others), self._tips, verdict_of
        ):
            raise errors[0]

    def _status_name(self, pull: PullRequest) -> str:
        return status_name(self._remote, pull.lands_on, pull.default_branch, self._tips)


def _open_among(*pulls: PullRequest) -> list[PullRequest]:
    return [pull for pull in pulls if pull.is_open]


def _name_of_result(pull: PullRequest) -> str:
    return COMMANDS if pull.target == pull.default_branch else f"{COMMANDS} into {pull.target}"


def _with_a_notice_on_reviews(verdict: Verdict, pull: PullRequest) -> Verdict:
    if verdict.facts.policy.forge.reviews or not verdict.facts.purpose:
        return verdict
    remark = f"An Approve is no validation here: the policy on {pull.target} lacks forge.reviews."
    return replace(verdict, notices=(*verdict.notices, Notice("gate", remark)))
