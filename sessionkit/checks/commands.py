"""Running checkers and contracts on exactly the commit that is judged."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Literal

from msgspec.structs import replace

from sessionkit.checks.places import Place, check_whole, elsewhere, in_place, is_ci, is_fit
from sessionkit.checks.process import Progress, run_process, unwinding_on_signals
from sessionkit.checks.search_paths import still_led
from sessionkit.checks.watch import Watch
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Command, Result
from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.discipline.wording import some_of
from sessionkit.git.checkout import put_back
from sessionkit.git.commits import commit_versions
from sessionkit.git.repository import Repository
from sessionkit.git.trees import entries_of
from sessionkit.git.work_tree import work_tree_of
from sessionkit.local.cache import Cache
from sessionkit.local.passes import Passes
from sessionkit.local.turns import turn

_SETUP_SECONDS = 1800


def run_commands(
    repo: Repository,
    commands: Sequence[Command],
    *,
    commit: str | None,
    plus: Mapping[str, str] | None = None,
    setup: str | None = None,
    remember: Literal["nothing", "passes", "all"] = "nothing",
    progress: Progress | None = None,
) -> tuple[Result, ...]:
    """One result for each command, in order. Commands with the same `run` share one run.

    With no commit they run in the work tree as it is, and `setup` never does. `plus` gives other versions of
    some of the commit's files. `remember` says which results on the same files will do. Raises
    SessionkitError when the whole commit cannot be had.
    """
    if not commands:
        return ()
    if commit is not None:
        commit = _resolved(repo, commit)
    passes = _passes(repo, commit, setup, plus) if commit else None
    # Of those that share a run, the most patient is the one that runs.
    patient = {command.run: command for command in sorted(commands, key=lambda each: each.timeout)}
    distinct = [patient[run] for run in dict.fromkeys(command.run for command in commands)]
    known = filter(None, map(passes.of, distinct)) if passes and remember != "nothing" else ()
    results = {each.command.run: each for each in known if each.is_green or remember == "all"}
    if due := [command for command in distinct if command.run not in results]:
        commit = commit_versions(repo, commit, plus) if commit and plus else commit
        with unwinding_on_signals(), turn(repo):
            run = _Run(repo, due, progress or _unwatched)
            for result in run.on(commit, setup) if commit else run.as_it_is():
                results[result.command.run] = result
                if passes:
                    passes.note(result)
    return tuple(_as_seen_by(command, results[command.run]) for command in commands)


def last_results(
    repo: Repository,
    commands: Iterable[Command],
    commit: str,
    setup: str | None,
    plus: Mapping[str, str] | None = None,
) -> dict[str, Result]:
    """By `run`, how those that have run on these very files last ended in this clone."""
    passes = _passes(repo, commit, setup, plus)
    return {each.command.run: each for each in map(passes.of, commands) if each}


def remember_failures(repo: Repository, results: Iterable[Result], commit: str, setup: str | None) -> None:
    """For a run that was not exactly on the commit, which therefore cannot count as a pass."""
    passes = _passes(repo, commit, setup, None)
    for each in results:
        if not each.is_green:
            passes.note(each)
        elif (known := passes.of(each.command)) and not known.is_green:
            passes.note(replace(each, outcome="could-not-start"))


class _Run:
    def __init__(self, repo: Repository, due: list[Command], progress: Progress) -> None:
        self._repo, self._due, self._progress = repo, due, progress
        self._writers = Cache(repo, "writers", "1")  # Those that wrote to tracked files when they last ran.
        self._notes: list[str] = []

    def as_it_is(self) -> Iterator[Result]:
        tree = work_tree_of(self._repo)
        watch = Watch(tree, self._repo.state("clock"))
        with in_place(self._repo, tree, None) as place:
            for command in self._due:
                result = self._run(command, place)
                present = (
                    path for path in watch.look().touched if os.path.lexists(os.path.join(tree.root, path))
                )
                self._tell(command, list(present))
                yield self._noted(result)
                watch.begin()

    def on(self, commit: str, setup: str | None) -> Iterator[Result]:
        """In the work tree for as long as nothing disturbs it, and then in a temporary checkout."""
        tree = work_tree_of(self._repo)
        # Before git looks, so that no edit falls in between.
        watch = Watch(tree, self._repo.state("clock"), commit)
        if is_fit(tree, commit) and not any(self._writers.get(_key(each)) for each in self._due):
            with in_place(self._repo, tree, setup) as place:
                yield from self._in_place(place, commit, watch)
            tree = work_tree_of(self._repo)
        if self._due:
            with elsewhere(self._repo, tree, commit, setup) as place:
                yield from self._elsewhere(place, commit)

    def _in_place(self, place: Place, commit: str, watch: Watch) -> Iterator[Result]:
        if place.setup:
            yield from self._prepare(place)
            self._tell(Command("setup", place.setup), touched := watch.look().touched)
            if touched and not is_ci():
                return
            watch = Watch(
                place.tree, self._repo.state("clock"), commit, frozenset(place.tree.all_untracked())
            )
        if self._due:
            check_whole(place, commit)
        while self._due:
            result, (touched, added) = self._run(self._due[0], place), watch.look()
            self._tell(self._due[0], touched)
            if not touched and (not added or is_ci()):  # There, nobody but the command can have added them.
                self._due.pop(0)
                yield self._noted(result)
            else:
                why = "" if touched else f", since {some_of(added, 3)} appeared in your work tree meanwhile"
                self._notes.append(f"{self._due[0].name} ran again in a temporary checkout{why}.")
            if touched or added:
                return

    def _elsewhere(self, place: Place, commit: str) -> Iterator[Result]:
        yield from self._prepare(place)
        if not self._due:
            return
        check_whole(place, commit)
        watch = Watch(
            place.tree,
            os.path.join(place.tree.git_dir, "clock"),
            commit,
            frozenset(place.tree.all_untracked()),
        )
        for command in self._due:
            result, (touched, added) = self._run(command, place), watch.look()
            self._writers.put(_key(command), bool(touched))
            if not result.is_green:
                result = replace(result, output=f"{result.output.rstrip()}\n{place.caveat}".lstrip())
            yield self._noted(result)
            if command is not self._due[-1] and (touched or added):
                put_back(place.tree, touched, added)
                watch.begin()

    def _prepare(self, place: Place) -> Iterator[Result]:
        """Where `setup` fails, that is the result of every command."""
        prepared = self._run(Command("setup", place.setup, _SETUP_SECONDS), place) if place.setup else None
        if prepared and not prepared.is_green:
            why = f"{prepared.output.rstrip()}\nThe policy's setup {prepared.ending}: {place.setup}".lstrip()
            yield from (Result(command, "could-not-start", output=why) for command in self._due)
            self._due = []

    def _run(self, command: Command, place: Place) -> Result:
        self._progress(command, 0.0, None)
        led = replace(command, run=still_led(command.run, place.env))
        result = run_process(
            led, place.tree.root, place.env, lambda _, *state: self._progress(command, *state)
        )
        result = replace(result, command=command)
        self._progress(command, result.seconds, result)
        return result

    def _tell(self, command: Command, touched: list[str]) -> None:
        if touched:
            self._notes.append(
                f"While {command.name} ran, something wrote to {some_of(touched, 3)} in your work tree. "
                "It is left as it is: see `git diff`."
            )

    def _noted(self, result: Result) -> Result:
        notes, self._notes = self._notes, []
        return replace(result, note=" ".join(notes))


def _key(command: Command) -> str:
    return sha256(ascii(command.run).encode()).hexdigest()


def _resolved(repo: Repository, revision: str) -> str:
    if commit := repo.commit(revision):
        return commit
    raise SessionkitError(f"{revision} is not a commit in this repository, so no command can run on it.")


def _passes(repo: Repository, commit: str, setup: str | None, plus: Mapping[str, str] | None) -> Passes:
    entries = entries_of(repo, commit) | entries_of(repo, commit, HOME)
    files = {path: version for path, version in entries.items() if path not in (HOME, STREAMS)}
    # Apart from the commit's own results, among which are failures that may be doubtful.
    return Passes(repo, files if plus is None else {**files, "": ascii(sorted(plus.items()))}, setup)


def _as_seen_by(command: Command, result: Result) -> Result:
    if command.timeout < min(result.seconds, result.command.timeout):
        return replace(result, command=command, outcome="timed-out", status=None)
    return replace(result, command=command)


def _unwatched(command: Command, seconds: float, result: Result | None) -> None:
    pass
