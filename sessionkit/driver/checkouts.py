"""Gives a read-only role of `run` a temporary checkout, so that nothing it edits can reach the user's files.

Only its records come back into the user's clone, and a planner's tests.
"""

import contextlib
import filecmp
import os
import shutil
import sys
from typing import Self

from sessionkit.agents.sessions import sessions_of
from sessionkit.checks.ignored import is_in_a_cache
from sessionkit.checks.places import checked_out, checkout_in
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError
from sessionkit.discipline.handoffs import Plan
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.ledger import ASIDE, Turn
from sessionkit.discipline.modes import Mode, may_change
from sessionkit.discipline.patterns import is_named_by
from sessionkit.discipline.stream import Session, Stream
from sessionkit.git import index
from sessionkit.git.checkout import lend_branch
from sessionkit.git.repository import Repository
from sessionkit.git.trees import differences
from sessionkit.git.work_tree import uncommitted_paths, work_tree_of
from sessionkit.local.clone import Clone, system_name
from sessionkit.local.files import remove
from sessionkit.local.turns import discard_folder, listed_folders, new_folder
from sessionkit.output.terminal import one_line
from sessionkit.store.streams import stream_named
from sessionkit.work.changeset import Changeset
from sessionkit.work.handoffs import commit_subject_for
from sessionkit.work.workspace import AlreadyDone, Workspace, locked

_LIST_OF_CHECKOUTS = "roles"  # Its name in `.git/sessionkit`.
# The modification time of a test that is lent to a planner. No write gives a file this time, so a file that
# still has it was left alone.
_LENT_AT = 1_000_000_000


class Checkout:
    """One role's checkout. It outlives a `run` that is killed, so that the next can fetch its records."""

    def __init__(self, home: Repository, folder: str) -> None:
        self._home = home
        self._folder = folder
        self.root = checkout_in(folder, home.root)

    @classmethod
    def new(cls, home: Repository) -> Self:
        """Return an empty checkout for the user's repository, for `fill` to fill."""
        return cls(home, new_folder(home, _LIST_OF_CHECKOUTS))

    @classmethod
    def left_behind(cls, home: Repository) -> list[Self]:
        """Return the checkouts that were made for the user's repository, and never discarded."""
        return [cls(home, folder) for folder in listed_folders(home, _LIST_OF_CHECKOUTS)]

    def fill(self, workspace: Workspace, mode: Mode, env: dict[str, str]) -> dict[str, str]:
        """Check out the user's branch, and return `env` as changed so that programs find this copy."""
        place = checked_out(self._home, work_tree_of(self._home), workspace.head, self._folder, env)
        lend_branch(place.tree, str(workspace.branch))
        clone = Clone(self.root, place.tree.git_dir, place.tree.git_dir)
        _share_state(self._home, clone)
        if mode == "planning":
            _lend_uncommitted_tests(workspace, clone)
        return place.env

    def bring_back(self, in_checkout: Workspace, context: str, command: Cure) -> None:
        """Add the records of the context's sessions, which must have ended, to the user's branch.

        `command` is the command line of `run`. Raises Refused if the records no longer fit there.
        """
        stream = in_checkout.stream
        for session in sessions_of(stream, context):
            if session.mode == "planning":
                _bring_back_tests(self._home, in_checkout, session)
            with (
                contextlib.suppress(AlreadyDone),
                locked(Workspace(self._home, None, command=command)) as at_home,
            ):
                _adopt_session(at_home, stream, session)

    def discard(self) -> None:
        """Delete the checkout, with everything in it."""
        discard_folder(self._home, _LIST_OF_CHECKOUTS, self._folder)


def _share_state(home: Repository, checkout: Clone) -> None:
    """Give the checkout a copy of the pending lines, and links to the cache and to what hooks remember."""
    os.makedirs(os.path.dirname(checkout.state("waiting")))
    with contextlib.suppress(FileNotFoundError):
        shutil.copytree(home.state("waiting"), checkout.state("waiting"))
    for name in ("cache", "agents"):
        with contextlib.suppress(OSError):  # Not every system has symbolic links.
            os.symlink(home.state(name), checkout.state(name), target_is_directory=True)
            os.makedirs(home.state(name), exist_ok=True)


def _lend_uncommitted_tests(workspace: Workspace, checkout: Clone) -> None:
    """Copy the user's uncommitted tests into the checkout, since a plan may want to pin them."""
    home = workspace.repo
    for path in uncommitted_paths(home, "all"):
        file = home.file(path)
        if workspace.policy.is_test(path) and os.path.isfile(file) and not os.path.islink(file):
            _copy(file, checkout.file(path))
            os.utime(checkout.file(path), (_LENT_AT, _LENT_AT))


def _bring_back_tests(home: Repository, in_checkout: Workspace, session: Session) -> None:
    """Copy a planner's tests into the user's work tree, and commit them if the planner sealed its plan."""
    tests = _planners_tests(in_checkout, session)
    changed_by_the_user = _paths_changed_since(home, session.opening.head, "HEAD")
    for path in tests:
        planners, users = in_checkout.repo.file(path), home.file(path)
        is_the_users_work = path in changed_by_the_user and os.path.isfile(users)
        if is_the_users_work and not filecmp.cmp(planners, users, shallow=False):
            _set_aside(home, session, path)
        _copy(planners, users)
    if not session.handoff:
        return
    if to_commit := sorted(set(tests).intersection(uncommitted_paths(home, "all"))):
        index.add(home, to_commit)
        # A hook may well refuse a test that fails. Then it stays staged, for the builder's commit.
        with contextlib.suppress(GitError):
            index.commit_tests(home, to_commit, "test: add the plan's tests")


def _planners_tests(in_checkout: Workspace, session: Session) -> list[str]:
    """Return the changed files that the planner pinned, wrote as tests, or ran in its contract."""
    repo, plan = in_checkout.repo, session.handoff
    contract = in_checkout.stream.contract_of(plan) if isinstance(plan, Plan) else None
    pinned = {pin.path for pin in contract.pinned} if contract else set()
    commands = [check.run for check in contract.checks if check.run] if contract else []
    tests = []
    for path in _paths_changed_since(repo, session.opening.head, in_checkout.head):
        if is_record(path) or is_in_a_cache(path) or not os.path.isfile(repo.file(path)):
            continue
        is_a_test_it_wrote = (
            in_checkout.policy.is_test(path) and os.path.getmtime(repo.file(path)) != _LENT_AT
        )
        is_run_by_the_contract = may_change("planning", path) and is_named_by(commands, path)
        if path in pinned or is_a_test_it_wrote or is_run_by_the_contract:
            tests.append(path)
    return tests


def _paths_changed_since(repo: Repository, commit: str | None, head: str) -> set[str]:
    """Return the paths that have changed since the commit, whether or not that has been committed."""
    committed = {edit.path for edit in differences(repo, commit, head)}
    return committed.union(uncommitted_paths(repo, "all"))


def _set_aside(home: Repository, session: Session, path: str) -> None:
    """Keep a copy of a file of the user's that is about to be replaced, and tell them where."""
    copy = system_name(home.state("set-aside", session.id, path))
    _copy(home.file(path), copy)
    message = f"The planner's {path} replaces yours, which is now {os.path.relpath(copy)}."
    print(one_line(message), file=sys.stderr)


def _adopt_session(at_home: Workspace, in_checkout: Stream, session: Session) -> None:
    """Add what the session wrote to the user's copy of its stream.

    That is committed if it has a handoff, begins the stream or changes its course. Else the lines only wait.
    """
    stream = _users_copy_of(at_home, in_checkout)
    changeset = Changeset(at_home, stream) if stream else Changeset.beginning(at_home, in_checkout.header)
    known = changeset.stream.digests
    new_lines = [
        line for line in in_checkout.lines if line.session in (session.id, ASIDE) and line.digest not in known
    ]
    for line in new_lines:
        changeset.records.adopt(line)
    handoff = session.handoff
    if handoff and handoff.digest not in known:
        if isinstance(handoff, Plan) and (contract := in_checkout.contract_of(handoff)):
            changeset.records.add_contract(contract)
        changeset.commit(commit_subject_for(changeset.records.add_handoff(handoff)))
    elif stream is None or any(isinstance(line, Turn) for line in new_lines):
        changeset.commit(f"End {at_home.policy.word_for(session.mode)}")
    else:
        changeset.keep_pending(changeset.check())


def _users_copy_of(at_home: Workspace, in_checkout: Stream) -> Stream | None:
    """Return the stream as the user's branch has it, or None if it was begun in the checkout."""
    for stream in at_home.streams:
        if stream.folder == in_checkout.folder:
            return stream
    landed = stream_named(at_home.repo, at_home.head, in_checkout.name)
    return at_home.with_pending(landed) if landed else None


def _copy(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    remove(target)
    shutil.copy(source, target, follow_symlinks=False)
