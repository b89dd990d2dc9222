"""This module runs commands on one variant of a change after another, all in one temporary checkout.

Only the files that differ are written between two runs, and ignored files stay. So builds stay warm.
"""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from sessionkit.checks.ignored import is_in_a_cache
from sessionkit.checks.places import Place, check_whole, in_checkout
from sessionkit.checks.process import Progress, unwinding_on_signals
from sessionkit.checks.runs import SETUP_SECONDS, run_in
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.fingerprints import file_mode
from sessionkit.discipline.policy import Policy
from sessionkit.git.checkout import move_checkout, put_back
from sessionkit.git.commits import commit_versions
from sessionkit.git.repository import Repository
from sessionkit.git.trees import SUBMODULE_MODE, differences
from sessionkit.git.work_tree import work_tree_of
from sessionkit.local.clone import system_name
from sessionkit.local.turns import turn_to_run

_SECOND = 10**9  # In nanoseconds.


class Bench:
    """A checkout for variants of the commit `start`. It is made on first use, and removed by `close`."""

    def __init__(self, repo: Repository, policy: Policy, start: str, progress: Progress) -> None:
        self.runs = 0
        self.sets_up_each_time = False  # The tests use what `setup` builds, so it must run on each variant.
        self._repo, self._policy, self._start, self._progress = repo, policy, start, progress
        self._stack = contextlib.ExitStack()
        self._place: Place | None = None
        self._commit = ""
        self._commits: dict[tuple[tuple[str, str], ...], str] = {}
        self._broken: list[str] = []  # The paths that now hold a break.
        self._expected: set[str] = set()  # The untracked files that were there before the first run.
        self._written_at: dict[str, int] = {}
        self._failed_setup: Result | None = None

    @property
    def what_was_left_out(self) -> str:
        """Sentences that may explain why a command is red here, and green in the work tree."""
        return self._place.lacks if self._place else ""

    def close(self) -> None:
        self._stack.close()
        self._place = None

    def show(self, files: Mapping[str, str], broken: Mapping[str, str] = {}) -> None:
        """Make the checkout `start` with these versions of some files, and then with these texts in some."""
        key = tuple(sorted(files.items()))
        if key not in self._commits:
            self._commits[key] = commit_versions(self._repo, self._start, files)
        is_new = self._move_to(self._commits[key])
        assert self._place
        for path, text in broken.items():
            self._file(path).write_bytes(text.encode(errors="surrogateescape"))
        self._date_anew(broken)
        self._broken = list(broken)
        if self._place.setup and (is_new or self.sets_up_each_time):
            setup = run_in(self._place, Command("setup", self._place.setup, SETUP_SECONDS), self._progress)
            self._failed_setup = None if setup.is_green else setup
        if is_new:
            check_whole(self._place, self._commit)
            self._expected = set(self._place.tree.untracked())

    def run(self, command: Command) -> Result:
        """Run a command on what `show` last made. If `setup` failed there, the command could not start."""
        assert self._place
        if setup := self._failed_setup:
            output = f"{setup.output}\nThe policy's setup {setup.ending}: {setup.command.run}"
            return replace(setup, command=command, outcome="could-not-start", output=output)
        self.runs += 1
        return run_in(self._place, command, self._progress)

    def _move_to(self, commit: str) -> bool:
        """Make the checkout exactly that commit, but for ignored files. Return whether it was made anew."""
        edits = (
            differences(self._repo, self._commit, commit) if self._place and commit != self._commit else []
        )
        self._commit = commit
        moves_a_submodule = any(SUBMODULE_MODE in map(file_mode, (edit.old, edit.new)) for edit in edits)
        if self._place is None or moves_a_submodule:
            self.close()
            self._stack.enter_context(unwinding_on_signals())
            self._stack.enter_context(turn_to_run(self._repo))
            users_tree, policy = work_tree_of(self._repo), self._policy
            self._place = self._stack.enter_context(
                in_checkout(self._repo, users_tree, commit, policy.setup, policy.borrow)
            )
            return True
        tree = self._place.tree
        # A test may have written a snapshot, which the next run must not find.
        added = [path for path in tree.untracked() if path not in self._expected and not is_in_a_cache(path)]
        put_back(tree, [], added)
        changed = [*self._broken, *(edit.path for edit in edits)]
        self._note_times(changed)
        move_checkout(work_tree_of(self._repo), tree, commit)
        self._date_anew(changed)
        return False

    def _note_times(self, paths: Iterable[str]) -> None:
        for path in paths:
            with contextlib.suppress(OSError):
                self._written_at.setdefault(path, self._file(path).lstat().st_mtime_ns)

    def _date_anew(self, paths: Iterable[str]) -> None:
        """Date each file at least a second after its last version, or Python would use old bytecode."""
        for path in paths:
            file = self._file(path)
            if file.is_file() and not file.is_symlink():
                moment = max(time.time_ns(), self._written_at.get(path, time.time_ns()) + _SECOND)
                os.utime(file, ns=(moment, moment))
                self._written_at[path] = moment

    def _file(self, path: str) -> Path:
        assert self._place
        return Path(self._place.tree.root, system_name(path))
