"""This module tells the forge a verdict, by setting statuses on the pull request's head.

A status belongs to a commit, and not to a pull request. So its name says which branches it opens, all the
open pull requests at one commit are judged together, and a green status that none of them has earned is
taken back.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.problems import errors_in
from sessionkit.discipline.rules.commands import PENDING
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.forge import PullRequest, State
from sessionkit.forges.remote import Remote
from sessionkit.output.summary import plain_headline
from sessionkit.store.policy import policy_at

_FOR_THE_DEFAULT_BRANCH = "sessionkit"
_PREFIX_FOR_OTHERS = "sessionkit into "
_BEST_TO_WORST: list[State] = ["success", "pending", "failure"]


class OutOfDate(Exception):
    """The pull request may have changed since the forge was asked, so it has to be asked and judged again."""


def status_name(remote: Remote, branch: str, default_branch: str, tips: dict[str, str]) -> str:
    """Return the name of the status that opens this branch. `tips` says where the default branch stands.

    Only the forge and the default branch's policy have a say, so no other branch can earn another's status.
    """
    if branch == default_branch:
        return _FOR_THE_DEFAULT_BRANCH
    policy_file = policy_at(remote.repo, tips.get(default_branch))
    patterns = policy_file.policy.protect if policy_file else ()
    for pattern in patterns:
        if fnmatchcase(branch, pattern):
            return _PREFIX_FOR_OTHERS + pattern
    # GitHub ignores letter case in the name of a status, so `Develop` would earn that of `develop`.
    if branch.casefold() in map(str.casefold, patterns):
        return f"{_PREFIX_FOR_OTHERS}{branch} (not protected)"
    return _PREFIX_FOR_OTHERS + branch


def state_of(verdict: Verdict) -> State:
    """Return a status's state for the verdict. It is `pending` while only the commands' result is missing."""
    refusing_rules = {problem.rule for problem in errors_in(verdict.problems)}
    if refusing_rules == {PENDING}:
        return "pending"
    return "failure" if refusing_rules else "success"


def post_statuses(
    remote: Remote,
    head: str,
    pulls: Iterable[PullRequest],
    tips: dict[str, str],
    verdict_of: Callable[[PullRequest], Verdict],
    link: str | None = None,
) -> list[SessionkitError]:
    """Judge the open pull requests at a commit, and set each status that they need.

    One that cannot be judged sets its status to an error, and those errors are returned. Raises OutOfDate if
    one has changed meanwhile, since its verdict could then overwrite a newer one.
    """
    pulls_by_status: dict[str, list[PullRequest]] = {}
    for pull in pulls:
        name = status_name(remote, pull.lands_on, pull.default_branch, tips)
        pulls_by_status.setdefault(name, []).append(pull)

    def post(name: str, sharing_it: list[PullRequest]) -> None:
        with error_on_failure(remote, head, lambda: [name], link):
            verdicts = {pull: verdict_of(pull) for pull in sharing_it}
            if any(map(remote.forge.has_changed, sharing_it)):
                raise OutOfDate
            deciding = _deciding_pull_request(verdicts)
            text = plain_headline(verdicts[deciding])
            if len(sharing_it) > 1:
                text += f" (#{deciding.number})"
            remote.forge.set_status(head, name, state_of(verdicts[deciding]), text, link)

    errors = []
    for name, sharing_it in pulls_by_status.items():
        try:
            post(name, sharing_it)
        except SessionkitError as error:
            errors.append(error)
    return errors


@contextlib.contextmanager
def error_on_failure(
    remote: Remote, head: str, names: Callable[[], Iterable[str]], link: str | None = None
) -> Iterator[None]:
    """If the block raises, set the named statuses to an error, so that an earlier green does not stand."""
    try:
        yield
    except OutOfDate:
        raise
    except Exception as error:
        cause = error.message if isinstance(error, SessionkitError) else f"a bug ({type(error).__name__})."
        with contextlib.suppress(SessionkitError):  # The first error is the one to report.
            for name in names():
                remote.forge.set_status(head, name, "error", f"The gate could not run: {cause}", link)
        raise


def unearned_statuses(
    remote: Remote, head: str, open_pulls: Iterable[PullRequest], tips: dict[str, str]
) -> list[str]:
    """Return the names of sessionkit's green statuses on a commit that none of these pull requests needs."""
    needed = {status_name(remote, pull.lands_on, pull.default_branch, tips) for pull in open_pulls}
    green = [status.name for status in remote.forge.statuses(head) if status.state == "success"]
    ours = [name for name in green if name == _FOR_THE_DEFAULT_BRANCH or name.startswith(_PREFIX_FOR_OTHERS)]
    return [name for name in ours if name not in needed]


def withdraw(remote: Remote, head: str, names: Iterable[str], default_tip: str) -> None:
    """Take green statuses back, since the next pull request at this commit would start with them."""
    if remote.repo.is_ancestor(head, default_tip):
        return  # The commit has landed, and its statuses now tell how.
    for name in names:
        remote.forge.set_status(head, name, "pending", "No open pull request has earned this.")


def _deciding_pull_request(verdicts: dict[PullRequest, Verdict]) -> PullRequest:
    """Return the pull request whose verdict is the status.

    That is green if, for each target, one of the pull requests passes and none has a writer's objection.
    """

    def badness(pull: PullRequest) -> int:
        return _BEST_TO_WORST.index(state_of(verdicts[pull]))

    best_of_each_target = []
    for target in dict.fromkeys(pull.target for pull in verdicts):
        into_it = [pull for pull in verdicts if pull.target == target]
        objected_to = [pull for pull in into_it if verdicts[pull].facts.forge.objectors]
        best_of_each_target.append(min(objected_to or into_it, key=badness))
    return max(best_of_each_target, key=badness)
