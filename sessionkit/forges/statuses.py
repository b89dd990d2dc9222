"""Telling the forge a verdict. A status belongs to a commit, so its name says which branches it opens."""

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

GATE = "sessionkit"
_INTO = f"{GATE} into "


class Moved(Exception):
    """A pull request changed while it was being judged, so its verdict could overwrite a newer one."""


def status_name(remote: Remote, branch: str, default_branch: str, tips: dict[str, str]) -> str:
    """Return the name of the status that opens this branch.

    Only the forge and the default branch's policy have a say, so no other branch can earn another's status.
    """
    if branch == default_branch:
        return GATE
    found = policy_at(remote.repo, tips.get(default_branch))
    patterns = found.policy.protect if found else ()
    if pattern := next((pattern for pattern in patterns if fnmatchcase(branch, pattern)), None):
        return _INTO + pattern
    # GitHub ignores letter case in the name of a status, so `Develop` would earn that of `develop`.
    looks_protected = branch.casefold() in map(str.casefold, patterns)
    return f"{_INTO}{branch} (not protected)" if looks_protected else _INTO + branch


def state_of(verdict: Verdict) -> State:
    rules = {problem.rule for problem in errors_in(verdict.problems)}
    if rules == {PENDING}:
        return "pending"
    return "failure" if rules else "success"


def post_statuses(
    remote: Remote,
    head: str,
    pulls: Iterable[PullRequest],
    tips: dict[str, str],
    verdict_of: Callable[[PullRequest], Verdict],
    link: str | None = None,
) -> list[SessionkitError]:
    """Judge the open pull requests at a commit, and set each status that they need.

    One that cannot be judged sets its status to an error. Returns those errors. Raises Moved.
    """
    by_name: dict[str, list[PullRequest]] = {}
    for pull in pulls:
        by_name.setdefault(status_name(remote, pull.lands_on, pull.default_branch, tips), []).append(pull)

    def post(name: str, alike: list[PullRequest]) -> None:
        with error_on_failure(remote, head, lambda: [name], link):
            verdicts = {pull: verdict_of(pull) for pull in alike}
            if any(map(remote.forge.has_changed, alike)):
                raise Moved
            pull = _deciding(verdicts)
            text = plain_headline(verdicts[pull]) + (f" (#{pull.number})" if len(alike) > 1 else "")
            remote.forge.set_status(head, name, state_of(verdicts[pull]), text, link)

    errors = []
    for name, alike in by_name.items():
        try:
            post(name, alike)
        except SessionkitError as error:
            errors.append(error)
    return errors


@contextlib.contextmanager
def error_on_failure(
    remote: Remote, head: str, names: Callable[[], Iterable[str]], link: str | None = None
) -> Iterator[None]:
    """Set these statuses to an error if no verdict can be had, so that an earlier green does not stand."""
    try:
        yield
    except Moved:
        raise
    except Exception as error:
        cause = error.message if isinstance(error, SessionkitError) else f"a bug ({type(error).__name__})."
        with contextlib.suppress(SessionkitError):  # The first error is the one to report.
            for name in names():
                remote.forge.set_status(head, name, "error", f"The gate could not run: {cause}", link)
        raise


def left_green(remote: Remote, head: str, pulls: Iterable[PullRequest], tips: dict[str, str]) -> list[str]:
    """Return the names of our green statuses on a commit that none of its open pull requests needs."""
    needed = {status_name(remote, pull.lands_on, pull.default_branch, tips) for pull in pulls}
    return [
        status.name
        for status in remote.forge.statuses(head)
        if status.state == "success" and (status.name == GATE or status.name.startswith(_INTO))
        if status.name not in needed
    ]


def withdraw(remote: Remote, head: str, names: Iterable[str], default_tip: str) -> None:
    """Take green statuses back, since the next pull request at this commit would start with them."""
    if not remote.repo.is_ancestor(head, default_tip):  # There it is the story of what has landed.
        for name in names:
            remote.forge.set_status(head, name, "pending", "No open pull request has earned this.")


def _deciding(verdicts: dict[PullRequest, Verdict]) -> PullRequest:
    """Return the pull request whose verdict is the status.

    That is green if, for each target, one of the pull requests passes and none has a writer's objection.
    """
    order: list[State] = ["success", "pending", "failure"]

    def badness(pull: PullRequest) -> int:
        return order.index(state_of(verdicts[pull]))

    deciding = []
    for target in dict.fromkeys(pull.target for pull in verdicts):
        own = [pull for pull in verdicts if pull.target == target]
        objected = [pull for pull in own if verdicts[pull].facts.forge.objectors]
        deciding.append(min(objected or own, key=badness))
    return max(deciding, key=badness)
