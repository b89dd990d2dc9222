"""Making a temporary checkout fit for commands, and saying what may explain a red result there."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from sessionkit.discipline.errors import SessionkitError
from sessionkit.gate.checkout import check_out, scratch_folder
from sessionkit.gate.environment import moved_to
from sessionkit.gate.ignored import lend_ignored
from sessionkit.gate.process import Place
from sessionkit.gate.worktree import WorkTree


@contextlib.contextmanager
def temporary_place(tree: WorkTree, commit: str, setup: str | None, env: dict[str, str]) -> Iterator[Place]:
    with scratch_folder() as scratch:
        try:
            place = _temporary(tree, commit, setup, scratch, env)
        except OSError as error:
            raise SessionkitError(f"Could not make a temporary checkout in {scratch}: {error}") from error
        yield place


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
    if tree.is_bare or tree.git("rev-parse", "--quiet", "--verify", "HEAD", fine=1).strip() != commit:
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
    shutil.copy(Path(__file__).with_name("startup") / "sitecustomize.py", startup)
    (startup / "folders").write_bytes(os.fsencode(f"{root}\0{folder}"))
    return {**env, "PYTHONPATH": os.pathsep.join(filter(None, (str(startup), env.get("PYTHONPATH"))))}
