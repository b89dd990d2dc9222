"""Runs checkers and contracts on exactly the commit that is judged, and remembers how they ended.

A result is remembered for the files that it ran on. Records are not among those, so committing one costs no
second run.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import replace

from sessionkit.checks.process import Progress, unwinding_on_signals
from sessionkit.checks.runs import Run
from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.git.repository import Repository
from sessionkit.git.trees import entries_of
from sessionkit.local.passes import PastResults
from sessionkit.local.turns import turn_to_run


def run_commands(
    repo: Repository,
    commands: Sequence[Command],
    *,
    commit: str | None,
    setup: str | None = None,
    borrow: tuple[str, ...] = (),
    remember: Literal["nothing", "passes"] = "nothing",
    keeps_apart: bool = False,
    progress: Progress | None = None,
) -> tuple[Result, ...]:
    """Run the commands, and return one result for each, in order. Those with the same `run` share one run.

    With no commit they run in the work tree as it is, and `setup` never does. `setup` and `borrow` are the
    policy's. `remember` says which earlier results on the same files will do in place of a run. With
    `keeps_apart`, a commit always gets a temporary checkout. Raises SessionkitError when the whole commit
    cannot be had.
    """
    if not commands:
        return ()
    past = None
    if commit is not None:
        commit = _commit_id(repo, commit)
        past = _past_results(repo, commit, setup)
    distinct = _one_for_each_script(commands)
    results: dict[str, Result] = {}
    if past and remember != "nothing":
        known = _last_results(past, distinct)
        results = {script: result for script, result in known.items() if result.is_green}
    due = [command for command in distinct if command.run not in results]
    if due:
        with unwinding_on_signals(), turn_to_run(repo):
            run = Run(repo, due, progress or _report_nothing)
            fresh_results = (
                run.on_commit(commit, setup, borrow, keeps_apart) if commit else run.on_work_tree()
            )
            for result in fresh_results:
                results[result.command.run] = result
                if past:
                    past.remember(result)
    return tuple(_result_for(command, results[command.run]) for command in commands)


def last_results(
    repo: Repository, commands: Iterable[Command], commit: str, setup: str | None
) -> dict[str, Result]:
    """Return, by its `run`, how each command last ended on these very files in this clone. Nothing is run.

    A command with no remembered result is left out.
    """
    return _last_results(_past_results(repo, commit, setup), commands)


def remember_failures(repo: Repository, results: Iterable[Result], commit: str, setup: str | None) -> None:
    """Remember for the commit the results of a run that was only nearly on it.

    A pass of such a run cannot count as one for the commit. It only clears an earlier failure.
    """
    past = _past_results(repo, commit, setup)
    for result in results:
        if not result.is_green:
            past.remember(result)
            continue
        earlier = past.last(result.command)
        if earlier and not earlier.is_green:
            past.forget(result.command)


def _commit_id(repo: Repository, revision: str) -> str:
    if commit := repo.commit(revision):
        return commit
    raise SessionkitError(f"{revision} is not a commit in this repository, so no command can run on it.")


def _past_results(repo: Repository, commit: str, setup: str | None) -> PastResults:
    # A folder's version stands for all that is in it, so two levels are enough to leave the records out.
    entries = entries_of(repo, commit) | entries_of(repo, commit, HOME)
    files = {path: version for path, version in entries.items() if path not in (HOME, STREAMS)}
    return PastResults(repo, files, setup)


def _last_results(past: PastResults, commands: Iterable[Command]) -> dict[str, Result]:
    return {command.run: result for command in commands if (result := past.last(command))}


def _one_for_each_script(commands: Sequence[Command]) -> list[Command]:
    """Return, of the commands that share a `run`, the one with the longest timeout."""
    chosen: dict[str, Command] = {}
    for command in commands:
        if command.run not in chosen or command.timeout >= chosen[command.run].timeout:
            chosen[command.run] = command
    return list(chosen.values())


def _result_for(command: Command, shared: Result) -> Result:
    """Return the result of a shared run as this command's, whose own timeout may have been shorter."""
    if command.timeout < shared.command.timeout and command.timeout < shared.seconds:
        return replace(shared, command=command, outcome="timed-out", status=None)
    return replace(shared, command=command)


def _report_nothing(command: Command, seconds: float, result: Result | None) -> None:
    pass
