"""`install` and `uninstall`: git's hooks, and the copies of the schemas that editors read."""

import contextlib
import json
from pathlib import Path

from sessionkit.agents import install as agents
from sessionkit.discipline.layout import HOME
from sessionkit.git.repository import Repository
from sessionkit.hooks import install as hooks
from sessionkit.hooks import lfs
from sessionkit.hooks.routes import route_of
from sessionkit.hooks.scripts import events_of
from sessionkit.local.files import write_whole
from sessionkit.local.turns import discard_all
from sessionkit.store.branches import Branches
from sessionkit.store.policy import policy_in_work_tree
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from sessionkit.store.transaction import check_inside

SCHEMAS = f"{HOME}/schemas"
# Not .json: `prettier --check .` reads no .gitignore below the top one, and would turn red on these.
_ENDING = ".schema"


def install(repo: Repository) -> tuple[list[hooks.Installed], list[str]]:
    """The hooks, and what else to tell the user."""
    installed = hooks.install(repo)
    has_own_policy = not repo.is_bare and policy_in_work_tree(repo) is not None
    if has_own_policy:
        write_schemas(repo)
    notes = [f"Commit {hook.edited}, which now calls it." for hook in installed if hook.edited]
    if not has_own_policy and Branches(repo).policy_in_force() is None:
        where = "In a clone, write one and push it" if repo.is_bare else "Write one"
        notes.append(f"Nothing is judged until there is a policy. {where}:\n  sessionkit init")
    return installed, notes


def uninstall(repo: Repository, agent: str | None, *, is_server: bool) -> tuple[list[str], list[str]]:
    """The events whose hook it removed, and what else to tell the user."""
    notes = [] if is_server else agents.uninstall(repo, agent)
    if agent or (is_server and not repo.is_bare):
        return [], notes
    if not repo.is_bare and lfs.is_shut_out(repo):
        notes.append(
            "sessionkit's hook also uploaded Git LFS objects. Before you push again, run: git lfs update"
        )
    removed = hooks.uninstall(repo)
    remove_schemas(repo)
    discard_all(repo, "spare")
    return removed, notes + [
        f"The {event} hook still runs {route.value}. That is in the project's files, for you to take out."
        for event in events_of(repo)
        if (route := route_of(repo, event))
    ]


def write_schemas(repo: Repository) -> None:
    """Git ignores them, so they follow the installed version and never show in a change."""
    check_inside(repo, f"{SCHEMAS}/.gitignore")
    files = {".gitignore": "*\n"}
    for name in schema_names():
        files[name + _ENDING] = json.dumps(load_schema(name), indent=2).replace(f"{SUFFIX}#", f"{_ENDING}#")
    for name, text in files.items():
        write_whole(str(Path(repo.root, SCHEMAS, name)), text.encode(), is_only_writer=True)


def remove_schemas(repo: Repository) -> None:
    folder = Path(repo.root, SCHEMAS)
    if folder.is_dir() and folder.resolve() == folder:
        for name in (".gitignore", *(name + _ENDING for name in schema_names())):
            (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            folder.rmdir()
