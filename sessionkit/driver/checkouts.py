"""A read-only role works in a checkout of its own. Only its records come back, and a planner's tests."""

import contextlib
import filecmp
import os
import shutil
import sys

from sessionkit.agents.spawn import sessions_of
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
from sessionkit.work.handoffs import what_happened
from sessionkit.work.workspace import AlreadyDone, Workspace, locked

_LISTING = "roles"
_LENT_AT = 1_000_000_000  # A time that no write would give a file, so it tells those that a role left alone.


class Checkout:
    """It outlives a `run` that is killed, so that the next one can still bring its records back."""

    def __init__(self, home: Repository, scratch: str) -> None:
        self._home, self._scratch = home, scratch
        self.root = checkout_in(scratch, home.root)

    @classmethod
    def made(cls, workspace: Workspace, mode: Mode, env: dict[str, str]) -> tuple["Checkout", dict[str, str]]:
        """With the environment that leads programs there."""
        home = workspace.repo
        checkout = cls(home, new_folder(home, _LISTING))
        place = checked_out(home, work_tree_of(home), workspace.head, checkout._scratch, env)
        lend_branch(place.tree, str(workspace.branch))
        there = Clone(checkout.root, place.tree.git_dir, place.tree.git_dir)
        os.makedirs(os.path.dirname(there.state("waiting")))
        with contextlib.suppress(FileNotFoundError):
            shutil.copytree(home.state("waiting"), there.state("waiting"))
        for name in ("cache", "agents"):
            with contextlib.suppress(OSError):
                os.symlink(home.state(name), there.state(name), target_is_directory=True)
                os.makedirs(home.state(name), exist_ok=True)
        if mode == "planning":
            for path in filter(workspace.policy.is_test, uncommitted_paths(home, "all")):
                if os.path.isfile(home.file(path)) and not os.path.islink(home.file(path)):
                    os.utime(_copy(home.file(path), there.file(path)), (_LENT_AT, _LENT_AT))
        return checkout, place.env

    @classmethod
    def left_behind(cls, home: Repository) -> list["Checkout"]:
        return [cls(home, scratch) for scratch in listed_folders(home, _LISTING)]

    def bring_back(self, there: Workspace, context: str, command: Cure) -> None:
        """Each of the context's sessions, once it has ended, becomes one file or waits for the next."""
        stream = there.stream
        for session in sessions_of(stream, context):
            if session.mode == "planning":
                self._bring_tests(there, session)
            with (
                contextlib.suppress(AlreadyDone),
                locked(Workspace(self._home, None, command=command)) as here,
            ):
                _adopt(here, stream, session)

    def discard(self) -> None:
        discard_folder(self._home, _LISTING, self._scratch)

    def _bring_tests(self, there: Workspace, session: Session) -> None:
        plan, home = session.handoff, self._home
        contract = there.stream.contract_of(plan) if isinstance(plan, Plan) else None
        pins = {pin.path for pin in contract.pinned} if contract else set()
        runs = [each.run for each in contract.checks if each.run] if contract else []
        committed = differences(there.repo, session.opening.head, there.head)
        paths = [
            path
            for path in {*uncommitted_paths(there.repo, "all"), *(edit.path for edit in committed)}
            if not is_record(path) and not is_in_a_cache(path) and os.path.isfile(there.repo.file(path))
            if path in pins
            or (there.policy.is_test(path) and os.path.getmtime(there.repo.file(path)) != _LENT_AT)
            or (may_change("planning", path) and is_named_by(runs, path))
        ]
        since = differences(home, session.opening.head, "HEAD")
        yours = {*uncommitted_paths(home, "all"), *(edit.path for edit in since)}
        for path in paths:
            new, old = there.repo.file(path), home.file(path)
            if path in yours and os.path.isfile(old) and not filecmp.cmp(new, old, shallow=False):
                kept = os.path.relpath(_copy(old, system_name(home.state("set-aside", session.id, path))))
                print(one_line(f"The planner's {path} replaces yours, which is now {kept}."), file=sys.stderr)
            _copy(new, old)
        if plan and (changed := sorted(set(paths).intersection(uncommitted_paths(home, "all")))):
            index.add(home, changed)
            # A hook may well refuse a test that fails. Then it stays staged, for the builder's commit.
            with contextlib.suppress(GitError):
                index.commit_tests(home, changed, "test: add the plan's tests")


def _adopt(here: Workspace, theirs: Stream, session: Session) -> None:
    ours = next((each for each in here.streams if each.folder == theirs.folder), None)
    if ours is None and (landed := stream_named(here.repo, here.head, theirs.name)):
        ours = here.with_pending(landed)
    changeset = Changeset(here, ours) if ours else Changeset.beginning(here, theirs.header)
    known = changeset.stream.digests
    lines = [
        each for each in theirs.lines if each.session in (session.id, ASIDE) and each.digest not in known
    ]
    for line in lines:
        changeset.records.adopt(line)
    handoff = session.handoff
    if handoff and handoff.digest not in known:
        if isinstance(handoff, Plan) and (contract := theirs.contract_of(handoff)):
            changeset.records.add_contract(contract)
        changeset.commit(what_happened(changeset.records.add_handoff(handoff)))
    elif ours is None or any(isinstance(line, Turn) for line in lines):
        changeset.commit(f"End {here.policy.word_for(session.mode)}")
    else:
        changeset.keep_pending(changeset.check())


def _copy(source: str, target: str) -> str:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    remove(target)
    return shutil.copy(source, target, follow_symlinks=False)
