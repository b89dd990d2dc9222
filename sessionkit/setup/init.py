"""Giving a repository its first policy, and the copies of the schemas that editors read."""

import contextlib
import json
import os
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import GitError, Refused, SessionkitError
from sessionkit.discipline.layout import HOME, POLICY_FILES
from sessionkit.discipline.policy import Policy
from sessionkit.git import index
from sessionkit.git.config import is_on
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import untracked_among
from sessionkit.local.files import write_whole
from sessionkit.setup.proposal import policy_text
from sessionkit.store.branches import Branches
from sessionkit.store.policy import PolicyFile, policy_at, policy_in_work_tree
from sessionkit.store.schemas import SUFFIX, load_schema, schema_names
from sessionkit.store.transaction import check_inside

ATTRIBUTES = f"{HOME}/.gitattributes"
_COLLAPSED = """\
# Collapsed in the diffs of pull requests, so that reviewers read the handoffs.
streams/**/ledger/* linguist-generated gitlab-generated
"""
SCHEMAS = f"{HOME}/schemas"
# Not .json: `prettier --check .` reads no .gitignore below the top one, and would turn red on these.
_ENDING = ".schema"


def present_policy(repo: Repository) -> PolicyFile | None:
    """The work tree's policy. Raises where `init` cannot go on: nothing has been written by then."""
    if repo.is_bare:
        raise SessionkitError(
            "This repository has no work tree to put a policy in. To gate the pushes that it receives:",
            Cure("sessionkit install --server"),
        )
    if operation := repo.operation_in_progress():
        raise SessionkitError(
            f"A {operation} is in progress, and the policy would be part of it. Finish or abort it first:",
            Cure("git", operation, "--continue"),
        )
    check_inside(repo, POLICY_FILES[0])
    if os.path.isfile(os.path.join(repo.root, HOME)):
        raise SessionkitError(
            f"{HOME} is a file, and a folder must go there.", Cure("mv", HOME, f"{HOME}.old")
        )
    if file := policy_in_work_tree(repo):
        if file.problems:
            raise Refused(file.problems, "The policy that is here is not valid, so nothing was changed.")
        return file
    _refuse_a_second_policy(repo)
    return None


def write_policy(repo: Repository, policy: Policy) -> list[str]:
    """Write and stage it, or leave nothing. Returns the paths."""
    files = {POLICY_FILES[0]: policy_text(policy)}
    if not os.path.lexists(os.path.join(repo.root, ATTRIBUTES)):
        files[ATTRIBUTES] = _COLLAPSED
    try:
        # The policy last: once it is there, none is written again.
        for name, text in reversed(files.items()):
            write_whole(os.path.join(repo.root, name), text.encode(), is_only_writer=True)
        stage(repo, list(files))
    except BaseException:
        for name in files:
            Path(repo.root, name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            Path(repo.root, HOME).rmdir()
        raise
    return list(files)


def untracked(repo: Repository, policy: str) -> list[str]:
    """What a first run that was cut short, or a person, wrote and did not stage."""
    return untracked_among(repo, policy, ATTRIBUTES)


def stage(repo: Repository, paths: list[str]) -> None:
    try:
        index.add(repo, paths)
    except GitError as error:
        raise SessionkitError(f"{error.message}\nPut that right, then:", Cure("sessionkit init")) from error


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


def _refuse_a_second_policy(repo: Repository) -> None:
    if own := policy_at(repo, repo.commit("HEAD")):
        is_sparse = is_on(repo, "core.sparseCheckout")
        restore = Cure("git restore --source=HEAD --staged --worktree", f":/{own.path}")
        raise SessionkitError(
            f"{own.path} is committed, and missing from the work tree. Bring it back:",
            Cure("git sparse-checkout add", HOME) if is_sparse else restore,
        )
    branches = Branches(repo)
    if branches.policy_in_force():
        raise SessionkitError(
            f"{branches.default} has a policy already, and it governs this branch too. To get the hooks:",
            Cure("sessionkit install"),
        )
