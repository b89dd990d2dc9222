"""Running checkers and contracts on exactly the commit that is judged."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from sessionkit.checks.ignored import counterpart, has_ignored_folders, is_virtual_environment, lend_ignored
from sessionkit.checks.process import Place, Progress, run_process, unwinding_on_signals
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Command, Result
from sessionkit.discipline.layout import HOME, STREAMS
from sessionkit.git.checkout import check_out, scratch_folder
from sessionkit.git.environment import users_environment
from sessionkit.git.repository import Repository
from sessionkit.git.trees import entries_of
from sessionkit.git.work_tree import WorkTree, work_tree_of
from sessionkit.local.passes import Passes

_SETUP_SECONDS = 1800
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")


def run_commands(
    repo: Repository,
    commands: Sequence[Command],
    *,
    commit: str | None,
    setup: str | None = None,
    remember: bool = False,
    progress: Progress | None = None,
) -> tuple[Result, ...]:
    """One result for each command, in order. Commands with the same `run` share one run.

    With no commit they run in the work tree as it is, and `setup` never does. With one they run in place if
    the work tree is exactly that commit, and else in a temporary checkout. `setup` prepares a temporary
    checkout, and a work tree that is in CI or has no ignored folder yet. `remember` skips what passed on the
    same files. Raises SessionkitError when the commit cannot be checked out.
    """
    if not commands:
        return ()
    if commit is not None:
        commit = _resolved(repo, commit)
    passes = Passes(repo, _all_but_records(repo, commit), setup) if commit else None
    # Of those that share a run, the most patient is the one that runs.
    patient = {command.run: command for command in sorted(commands, key=lambda each: each.timeout)}
    distinct = [patient[run] for run in dict.fromkeys(command.run for command in commands)]
    results = {
        command.run: Result(command, "passed", 0, remembered=True)
        for command in distinct
        if remember and passes and passes.has(command.run)
    }
    if due := [command for command in distinct if command.run not in results]:
        with unwinding_on_signals(), _place(repo, commit, setup) as place:
            for result in _run_all(due, place, progress or _unwatched):
                results[result.command.run] = result
                if passes:
                    passes.note(result)
    return tuple(_as_seen_by(command, results[command.run]) for command in commands)


@contextlib.contextmanager
def temporary_place(tree: WorkTree, commit: str, setup: str | None, env: dict[str, str]) -> Iterator[Place]:
    with scratch_folder() as scratch:
        try:
            place = _temporary(tree, commit, setup, scratch, env)
        except OSError as error:
            raise SessionkitError(f"Could not make a temporary checkout in {scratch}: {error}") from error
        yield place


def moved_to(checkout: str, root: str, env: dict[str, str]) -> dict[str, str]:
    """The environment with search paths that lead into the work tree led into the checkout instead."""
    moved = {**env, "PWD": checkout}
    for name in _SEARCH_PATHS:
        if env.get(name):
            entries = (new for old in env[name].split(os.pathsep) for new in _moved(old, root, checkout))
            moved[name] = os.pathsep.join(entries)
    return moved


def _resolved(repo: Repository, revision: str) -> str:
    if commit := repo.commit(revision):
        return commit
    raise SessionkitError(f"{revision} is not a commit in this repository, so no command can run on it.")


@contextlib.contextmanager
def _place(repo: Repository, commit: str | None, setup: str | None) -> Iterator[Place]:
    env = {**users_environment(), "PWD": repo.root}
    if commit is None:
        yield Place(repo.root, env)
    elif (tree := work_tree_of(repo)).is_exactly(commit):
        is_ci = env.get("CI", "").lower() not in ("", "0", "false")
        yield Place(repo.root, env, setup if setup and (is_ci or not has_ignored_folders(tree)) else None)
    else:
        with temporary_place(tree, commit, setup, env) as place:
            yield place


def _all_but_records(repo: Repository, commit: str) -> dict[str, str]:
    entries = entries_of(repo, commit) | entries_of(repo, commit, HOME)
    return {path: version for path, version in entries.items() if path not in (HOME, STREAMS)}


def _run_all(commands: list[Command], place: Place, progress: Progress) -> Iterator[Result]:
    if place.setup:
        prepared = _run(Command("setup", place.setup, _SETUP_SECONDS), place, progress)
        if not prepared.is_green:
            why = f"{prepared.output.rstrip()}\nThe policy's setup {prepared.ending}: {place.setup}".lstrip()
            yield from (Result(command, "could-not-start", output=why) for command in commands)
            return
    for command in commands:
        result = _run(command, place, progress)
        if place.caveat and not result.is_green:
            result = replace(result, output=f"{result.output.rstrip()}\n{place.caveat}".lstrip())
        yield result


def _run(command: Command, place: Place, progress: Progress) -> Result:
    progress(command, 0.0, None)
    result = run_process(command, place.folder, place.env, progress)
    progress(command, result.seconds, result)
    return result


def _as_seen_by(command: Command, result: Result) -> Result:
    if command.timeout < min(result.seconds, result.command.timeout):
        return replace(result, command=command, outcome="timed-out", status=None)
    return replace(result, command=command)


def _unwatched(command: Command, seconds: float, result: Result | None) -> None:
    pass


def _temporary(tree: WorkTree, commit: str, setup: str | None, scratch: str, env: dict[str, str]) -> Place:
    # Some tools take the project's name from its folder.
    folder = os.path.join(scratch, "checkout", os.path.basename(tree.root) or "root")
    made = check_out(tree, commit, folder)
    env = _with_editable_installs_moved(moved_to(folder, tree.root, env), tree.root, folder, scratch)
    if setup:
        return Place(folder, env, setup, _why_elsewhere(tree, commit))
    left = [path for source, copy, pinned in made for path in lend_ignored(source, copy, pinned)]
    lacking = f", without the build output in {', '.join(left)}" if left else ""
    caveat = _why_elsewhere(tree, commit)
    if tree.ignored:
        caveat += f" It ran on borrowed ignored files{lacking}: the policy's `setup` can make them afresh."
    # Left to sync, `uv run` would install the checkout into the user's linked .venv.
    return Place(folder, {**env, "UV_NO_SYNC": "1"} if _has_venv(folder) else env, None, caveat)


def _why_elsewhere(tree: WorkTree, commit: str) -> str:
    lead = "This ran in a temporary checkout, because"
    if tree.is_bare or tree.head != commit:
        return f"{lead} {commit[:12]} is not checked out here."
    if loose := sorted({*tree.edited(commit), *tree.untracked()} - set(tree.unwatched)):
        others = f" and {len(loose) - 1:,} more are" if len(loose) > 1 else " is"
        return f"{lead} {loose[0]}{others} not committed. After `git stash -u` it runs in place."
    return f"{lead} the work tree is sparse or has files that git does not watch."


def _has_venv(folder: str) -> bool:
    return any(Path(folder).glob("*/pyvenv.cfg")) or any(Path(folder).glob("*/.venv/pyvenv.cfg"))


def _with_editable_installs_moved(
    env: dict[str, str], root: str, folder: str, scratch: str
) -> dict[str, str]:
    startup = Path(scratch, "python")
    startup.mkdir()
    shutil.copy(Path(__file__).with_name("sitecustomize.py"), startup)
    (startup / "folders").write_bytes(os.fsencode(f"{root}\0{folder}"))
    return {**env, "PYTHONPATH": os.pathsep.join(filter(None, (str(startup), env.get("PYTHONPATH"))))}


def _moved(entry: str, root: str, checkout: str) -> list[str]:
    new = counterpart(os.path.realpath(entry), root, checkout) if os.path.isabs(entry) else None
    if new is None:
        return [entry]
    # `setup` may not make a virtual environment in the checkout, and then the active one still serves.
    return [new, entry] if is_virtual_environment(os.path.dirname(entry)) else [new]
