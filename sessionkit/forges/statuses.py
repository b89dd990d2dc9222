"""This module tells the forge a verdict: it sets statuses on a pull request's head, and keeps its comment.

A status belongs to a commit, and not to a pull request. So its name says which branches it opens, all the
open pull requests at one commit are judged together, and a green status that none of them has earned is
taken back.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.verdict import Verdict
from sessionkit.forges.cases import case_of
from sessionkit.forges.comment_commands import commands_in
from sessionkit.forges.forge import PullRequest, State, as_status_text
from sessionkit.forges.our_comment import update_comment
from sessionkit.forges.remote import Remote
from sessionkit.output.comment import comment_on
from sessionkit.output.summary import plain_headline
from sessionkit.output.to_do import to_dos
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
    policy_file = policy_at(remote.repo, tips.get(default_branch)) if branch != default_branch else None
    return status_name_under(policy_file.policy.protect if policy_file else (), branch, default_branch)


def status_name_under(patterns: Sequence[str], branch: str, default_branch: str) -> str:
    """Return the name of the status that opens this branch, where the policy protects these patterns."""
    if branch == default_branch:
        return _FOR_THE_DEFAULT_BRANCH
    for pattern in patterns:
        if fnmatchcase(branch, pattern):
            return _PREFIX_FOR_OTHERS + pattern
    # GitHub ignores letter case in the name of a status, so `Develop` would earn that of `develop`.
    if branch.casefold() in map(str.casefold, patterns):
        return f"{_PREFIX_FOR_OTHERS}{branch} (not protected)"
    return _PREFIX_FOR_OTHERS + branch


def state_of(verdict: Verdict) -> State:
    """Return a status's state for the verdict. It is `pending` while only reviews or commands are due."""
    if verdict.passes:
        return "success"
    return "pending" if to_dos(verdict)[0].is_only_waiting else "failure"


class Poster:
    """Sets statuses and keeps comments. A status links to the comment, or else to `link`, or to the diff.

    With `skips_repeats`, a status that already says the same is not set again.
    """

    def __init__(self, remote: Remote, link: str | None = None, *, skips_repeats: bool = False) -> None:
        self._remote = remote
        self._link = link
        self._skips_repeats = skips_repeats
        self.complaints: list[str] = []  # Why a comment could not be written. The status stands without it.

    def post_verdicts(
        self,
        head: str,
        pulls: Iterable[PullRequest],
        tips: dict[str, str],
        verdict_of: Callable[[PullRequest], Verdict],
    ) -> list[SessionkitError]:
        """Judge the open pull requests at a commit, and set each status that they need.

        One that cannot be judged sets its status to an error, and those errors are returned. Raises OutOfDate
        if one has changed meanwhile, since its verdict could then overwrite a newer one.
        """
        pulls_by_status: dict[str, list[PullRequest]] = {}
        for pull in pulls:
            name = status_name(self._remote, pull.lands_on, pull.default_branch, tips)
            pulls_by_status.setdefault(name, []).append(pull)
        errors = []
        for name, sharing_it in pulls_by_status.items():
            try:
                self._post(head, name, sharing_it, verdict_of)
            except SessionkitError as error:
                errors.append(error)
        return errors

    def comment(self, pull: PullRequest, verdict: Verdict) -> str | None:
        """Bring the pull request's comment up to date. Return its address if it has something to say."""
        try:
            return update_comment(
                self._remote.forge, pull.number, comment_on(verdict, is_merged=bool(pull.merge))
            )
        except SessionkitError as error:
            self.complaints.append(f"The comment on {pull.url} could not be written. {error.message}")
            return None

    def _post(
        self, head: str, name: str, pulls: list[PullRequest], verdict_of: Callable[[PullRequest], Verdict]
    ) -> None:
        forge = self._remote.forge
        with error_on_failure(self._remote, head, lambda: [name], self._link or pulls[0].url):
            verdicts = {pull: verdict_of(pull) for pull in pulls}
            if any(map(forge.has_changed, pulls)):
                raise OutOfDate
            comment_urls = {pull: self.comment(pull, verdict) for pull, verdict in verdicts.items()}
            deciding = _deciding_pull_request(verdicts)
            state, text = state_of(verdicts[deciding]), plain_headline(verdicts[deciding])
            if len(pulls) > 1:
                text = f"#{deciding.number}: {text}"
            standing = [(status.name, status.state, status.text) for status in forge.statuses(head)]
            if not self._skips_repeats or (name, state, as_status_text(text)) not in standing:
                link = comment_urls[deciding] or self._link or f"{deciding.url}/files"
                forge.set_status(head, name, state, text, link)


def answer_comments_after_the_merge(remote: Remote, merged: PullRequest, poster: Poster) -> None:
    """Bring a merged pull request's comment up to date, if any command was given there. No status changes."""
    if any(commands_in(remote.forge.comments(merged.number))):
        remote.fetch_targets([], merged.default_branch)
        poster.comment(merged, case_of(remote, merged, tips={}).without_commands)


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
                remote.forge.set_status(head, name, "error", f"This check could not run: {cause}", link)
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
