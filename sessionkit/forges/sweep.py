"""This module goes over a repository's pull requests, and has those judged whose verdict may have changed.

It keeps nothing in the clone, since a scheduled job starts with a new one. A *mark* stays on the forge
instead, as a status of the default branch's newest commit:

    Judged up to 2026-01-02T10:00:00Z [DIGEST DIGEST WATCHED]

A pull request is judged again if
    - anything has happened on it since that time;
    - the first digest differs, which is of who may write and who is in the policy's teams;
    - its target has moved: on the default branch, only if that touched its own files or the gate's, and on
      another, if the second digest differs;
    - it is *watched*, because it can change with no sign, as when a comment with a command is deleted.

WATCHED is a hexadecimal set of bits, for the pull requests' numbers modulo 256, since a status is short.
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.handoffs import is_a_team
from sessionkit.discipline.policy import Policy
from sessionkit.forges.description import is_a_template
from sessionkit.forges.forge import Forge, PullRequest
from sessionkit.forges.remote import Remote
from sessionkit.gate.change import Change
from sessionkit.git.history import commit_ids
from sessionkit.git.trees import differences
from sessionkit.store.owners import with_owners
from sessionkit.store.policy import policy_at
from sessionkit.version import __version__

_MARK_NAME = "sessionkit open pull requests"
_MARK = re.compile(r"Judged up to (\S+) \[([0-9a-f]+) ([0-9a-f]+) ([0-9a-f]+)\]")
_WATCHED_BITS = 256
_LENGTH_OF_DIGEST = 12
_COMMITS_SEARCHED = 20  # For the mark, down from the default branch's tip.
_FURTHEST_BEHIND = 3  # A mark that is more commits behind is moved up, even if nothing was judged.
_MOST_PASSES = 3  # Our own comment counts as something that has happened, so it takes a second pass.

# It judges a pull request, open or lately closed, and returns whether it has to be watched.
JudgeOne = Callable[[PullRequest], bool]


class _Mark(NamedTuple):
    commit: str
    up_to: str
    people: str
    other_targets: str
    watched: int


def sweep(remote: Remote, judge_one: JudgeOne) -> list[PullRequest]:
    """Judge what may have changed since the last sweep, and leave a new mark. Return all that are open."""
    forge = remote.forge
    pulls = forge.open_pull_requests()
    default = pulls[0].default_branch if pulls else forge.default_branch()
    tips = remote.fetch_targets(pulls, default)
    commits = commit_ids(remote.repo, [tips[default]], first_parents=True, most=_COMMITS_SEARCHED)
    old = next(filter(None, (_mark_on(remote, commit) for commit in commits)), None)
    policy = _policy_at(remote, tips[default])
    other_tips = sorted({(pull.target, tips[pull.target]) for pull in pulls if pull.target != default})
    new = _Mark(tips[default], "", _digest_of_people(remote, policy), _digest(other_tips), watched=0)

    with remote.signed_in():
        due = _due_without_a_sign(remote, policy, pulls, old, new)
    up_to, is_watched = _judge_until_settled(forge, judge_one, due, old.up_to if old else "")

    new = new._replace(up_to=up_to, watched=_as_bits(number for number in is_watched if is_watched[number]))
    is_the_same = old is not None and old._replace(commit=new.commit) == new
    is_at_hand = old is not None and commits.index(old.commit) <= (0 if is_watched else _FURTHEST_BEHIND)
    if up_to and not (is_the_same and is_at_hand):
        text = f"Judged up to {up_to} [{new.people} {new.other_targets} {new.watched:x}]"
        with contextlib.suppress(SessionkitError):  # GitHub limits their number. A mark only saves work.
            forge.set_status(new.commit, _MARK_NAME, "success", text)
    return forge.open_pull_requests()


def _judge_until_settled(
    forge: Forge, judge_one: JudgeOne, due: set[int], up_to: str
) -> tuple[str, dict[int, bool]]:
    """Judge the `due` pull requests, and those on which anything has happened after the time `up_to`.

    Return the time up to which all is now judged, and for each that was judged, whether to watch it.
    """
    is_watched: dict[int, bool] = {}

    def listed() -> list[PullRequest]:
        return [*forge.open_pull_requests(), *(forge.closed_since(up_to) if up_to else ())]

    for _ in range(_MOST_PASSES):
        latest = max((pull.updated_at for pull in listed()), default="")
        if latest <= up_to and not due:
            break
        if latest > up_to:
            # Times are in whole seconds. After this, all that happened in the latest one can be seen.
            time.sleep(1)
            forge.api.forget()
        for pull in sorted(listed(), key=lambda pull: pull.updated_at, reverse=True):
            if pull.number in due or pull.updated_at > up_to:
                is_watched[pull.number] = judge_one(pull) and pull.is_open
        up_to, due = max(up_to, latest), set()
        forge.api.forget()
    return up_to, is_watched


def _mark_on(remote: Remote, commit: str) -> _Mark | None:
    for status in remote.forge.statuses(commit):
        if status.name == _MARK_NAME and (parts := _MARK.fullmatch(status.text)):
            return _Mark(commit, parts[1], parts[2], parts[3], int(parts[4], 16))
    return None


def _policy_at(remote: Remote, commit: str) -> Policy:
    policy_file = policy_at(remote.repo, commit)
    if policy_file is None:
        return Policy()
    return with_owners(remote.repo, commit, policy_file.policy, remote.forge.dialect)


def _due_without_a_sign(
    remote: Remote, policy: Policy, pulls: list[PullRequest], old: _Mark | None, new: _Mark
) -> set[int]:
    """Return the numbers of the open pull requests to judge even if nothing has happened on them."""
    everything = {pull.number for pull in pulls}
    if old is None or old.people != new.people:
        return everything
    landed_paths = {edit.path for edit in differences(remote.repo, old.commit, new.commit)}
    if any(_bears_on_every_verdict(policy, path) for path in landed_paths):
        return everything
    at_hand = remote.fetch_available(pull.head for pull in pulls) if landed_paths else []

    def has_target_moved_under(pull: PullRequest) -> bool:
        if pull.target != pull.default_branch:
            return old.other_targets != new.other_targets
        if not landed_paths:
            return False
        return pull.head not in at_hand or not landed_paths.isdisjoint(
            Change(remote.repo, old.commit, pull.head).edits
        )

    return {
        pull.number for pull in pulls if old.watched & _as_bits([pull.number]) or has_target_moved_under(pull)
    }


def _bears_on_every_verdict(policy: Policy, path: str) -> bool:
    """Return whether the file has a say in who approves, in a change's size, or in what counts as a plan."""
    return policy.is_gate_file(path) or path.endswith(".gitattributes") or is_a_template(path)


def _digest_of_people(remote: Remote, policy: Policy) -> str:
    """Return a digest of who may write and who is in each team, and of this release, whose rules judge."""
    members: dict[str, list[str] | None] = {}
    for team in sorted(filter(is_a_team, policy.everyone_named)):
        try:
            members[team] = sorted(remote.forge.members_of(team.removeprefix("@")))
        except SessionkitError:  # A verdict that needs this team will say so.
            members[team] = None
    return _digest((__version__, sorted(remote.forge.writers()), members))


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:_LENGTH_OF_DIGEST]


def _as_bits(numbers: Iterable[int]) -> int:
    return sum({1 << number % _WATCHED_BITS for number in numbers})
