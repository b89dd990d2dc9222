"""Decides where each command runs, so that a green result means that the commit is green.

The user's work tree is the quickest place, and will do for as long as it is exactly the commit. Once anything
writes to it, the other commands move to a temporary checkout. With three commands and a clean work tree:

    lint      runs in the work tree, and nothing is written       its result counts
    format    runs in the work tree, and app.py is written        its result is thrown away
    format    runs again in a temporary checkout                  its result counts, and app.py is put back
    tests     runs in that checkout                               its result counts

In the work tree there is no telling whether the command wrote the file or the user did, so the file is left
as it is. In the checkout only the command can have. So `format` is noted as one that writes, and the next run
that includes it starts in a checkout.
"""

import os
from collections.abc import Iterator
from hashlib import sha256

from msgspec.structs import replace

from sessionkit.checks.places import Place, can_run_in_place, check_whole, in_checkout, in_place, is_ci
from sessionkit.checks.process import Progress, run_process
from sessionkit.checks.search_paths import keeping_redirection
from sessionkit.checks.watch import Watch
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.wording import some_of
from sessionkit.git.checkout import put_back
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import work_tree_of
from sessionkit.local.cache import Cache

SETUP_SECONDS = 1800
_MOST_NAMED_PATHS = 3


class Run:
    """One run of some commands. Call one of its two methods, once, during the work tree's turn."""

    def __init__(self, repo: Repository, commands: list[Command], progress: Progress) -> None:
        self._repo = repo
        self._progress = progress
        self._due = list(commands)  # Those that have no result yet.
        self._notes: list[str] = []  # What the user is to be told with the next result.
        self._writers = Cache(repo, "writers", "1")  # Whether each wrote to tracked files when it last ran.
        self._clock = repo.state("clock")

    def on_work_tree(self) -> Iterator[Result]:
        """Yield each command's result on the work tree as it is, with whatever is uncommitted there."""
        tree = work_tree_of(self._repo)
        watch = Watch(tree, self._clock)
        with in_place(self._repo, tree, None) as place:
            for command in self._due:
                result = run_in(place, command, self._progress)
                # A tracked file that the user removed beforehand looks touched every time.
                touched = [
                    path for path in watch.look().touched if os.path.lexists(os.path.join(tree.root, path))
                ]
                self._note_writes(command.name, touched)
                yield self._with_notes(result)
                watch.restart()

    def on_commit(
        self, commit: str, setup: str | None, borrow: tuple[str, ...], keeps_apart: bool
    ) -> Iterator[Result]:
        """Yield each command's result on exactly the commit. The other arguments are `run_commands`'s."""
        tree = work_tree_of(self._repo)
        if keeps_apart:
            with in_checkout(self._repo, tree, commit, setup, borrow) as place:
                yield from self._putting_back(replace(place, caveat=place.lacks), commit)
            return
        # It begins before git looks, so that no edit falls in between.
        watch = Watch(tree, self._clock, commit)
        if can_run_in_place(tree, commit, borrow) and not self._has_known_writer():
            with in_place(self._repo, tree, setup) as place:
                yield from self._until_disturbed(place, commit, watch)
            tree = work_tree_of(self._repo)
        if self._due:
            with in_checkout(self._repo, tree, commit, setup, borrow) as place:
                yield from self._putting_back(place, commit)

    def _until_disturbed(self, place: Place, commit: str, watch: Watch) -> Iterator[Result]:
        """Run commands in the user's work tree, and leave the rest due once anything has written to it."""
        if place.setup:
            yield from self._set_up(place)
            touched = watch.look().touched
            self._note_writes("setup", touched)
            if touched and not is_ci():
                return
            watch = _watch_after_setup(place, self._clock, commit)
        if self._due:
            check_whole(place, commit)
        while self._due:
            command = self._due[0]
            result = run_in(place, command, self._progress)
            touched, added = watch.look()
            self._note_writes(command.name, touched)
            if touched:
                self._notes.append(f"{command.name} ran again in a temporary checkout.")
                return
            if added and not is_ci():  # In CI, nobody but the command can have added them.
                self._notes.append(
                    f"{command.name} ran again in a temporary checkout, "
                    f"since {some_of(added, _MOST_NAMED_PATHS)} appeared in your work tree meanwhile."
                )
                return
            self._due.pop(0)
            yield self._with_notes(result)
            if added:  # The next command must not see them.
                return

    def _putting_back(self, place: Place, commit: str) -> Iterator[Result]:
        """Run all that are due in a temporary checkout, and undo each one's writes before the next."""
        yield from self._set_up(place)
        if not self._due:
            return
        check_whole(place, commit)
        watch = _watch_after_setup(place, os.path.join(place.tree.git_dir, "clock"), commit)
        while self._due:
            command = self._due.pop(0)
            result = run_in(place, command, self._progress)
            touched, added = watch.look()
            self._writers.put(_cache_key(command), bool(touched))
            if not result.is_green:
                result = replace(result, output=_followed_by(result.output, place.caveat))
            yield self._with_notes(result)
            if self._due and (touched or added):
                put_back(place.tree, touched, added)
                watch.restart()

    def _set_up(self, place: Place) -> Iterator[Result]:
        """Run the place's `setup`, if it has one. If that fails, yield a red result for all that are due."""
        if not place.setup:
            return
        result = run_in(place, Command("setup", place.setup, SETUP_SECONDS), self._progress)
        if result.is_green:
            return
        output = _followed_by(result.output, f"The policy's setup {result.ending}: {place.setup}")
        while self._due:
            yield Result(self._due.pop(0), "could-not-start", output=output)

    def _has_known_writer(self) -> bool:
        return any(self._writers.get(_cache_key(command)) for command in self._due)

    def _note_writes(self, name: str, touched: list[str]) -> None:
        if touched:
            self._notes.append(
                f"While {name} ran, something wrote to {some_of(touched, _MOST_NAMED_PATHS)} "
                "in your work tree. It is left as it is: see `git diff`."
            )

    def _with_notes(self, result: Result) -> Result:
        note = " ".join(self._notes)
        self._notes.clear()
        return replace(result, note=note)


def run_in(place: Place, command: Command, progress: Progress) -> Result:
    """Run one command in a place that is ready for it, and return how it ended."""

    def report_waiting(_rewritten: Command, seconds: float, _result: Result | None) -> None:
        progress(command, seconds, None)

    progress(command, 0.0, None)
    rewritten = replace(command, run=keeping_redirection(command.run, place.env))
    result = replace(run_process(rewritten, place.tree.root, place.env, report_waiting), command=command)
    progress(command, result.seconds, result)
    return result


def _watch_after_setup(place: Place, clock: str, commit: str) -> Watch:
    """Return a watch that does not mind the untracked files that are there by now."""
    return Watch(place.tree, clock, commit, expected=frozenset(place.tree.all_untracked()))


def _followed_by(output: str, line: str) -> str:
    return f"{output.rstrip()}\n{line}".lstrip()


def _cache_key(command: Command) -> str:
    return sha256(ascii(command.run).encode()).hexdigest()
