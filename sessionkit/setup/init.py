"""`init`: giving a repository its first policy, its hooks and its workflow."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.checks.commands import run_commands
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import GitError, Refused, SessionkitError
from sessionkit.discipline.facts import Command
from sessionkit.discipline.layout import HOME, POLICY_FILES
from sessionkit.discipline.policy import ForgePolicy, Policy
from sessionkit.forges.github.source import chosen_action
from sessionkit.forges.github.workflow import JUDGE, write_workflows
from sessionkit.git import index
from sessionkit.git.config import identity, is_on
from sessionkit.git.index import staged_paths
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import untracked_among
from sessionkit.hooks.install import Installed, install
from sessionkit.local.files import write_whole
from sessionkit.output.terminal import clipped, one_line
from sessionkit.setup.install import write_schemas
from sessionkit.setup.proposal import policy_text, propose, recent_authors, recent_sizes
from sessionkit.store.branches import Branches
from sessionkit.store.policy import PolicyFile, policy_at, policy_in_work_tree
from sessionkit.store.transaction import check_inside

ATTRIBUTES = f"{HOME}/.gitattributes"
_FOLDED = """\
# Folded in the diffs of pull requests, so that reviewers read only people's words.
streams/**/ledger/* linguist-generated gitlab-generated
streams/**/ledger/*-notes-* -linguist-generated -gitlab-generated
streams/**/changes/* linguist-generated gitlab-generated
streams/**/stream.yaml linguist-generated gitlab-generated
"""
_FOLDED_BY_0_1 = """\
# Collapsed in the diffs of pull requests, so that reviewers read the handoffs.
streams/**/ledger/* linguist-generated gitlab-generated
"""
_TRIAL_SECONDS = 15
# What test runners say where they found none, and where they found some.
_NO_TEST = re.compile(
    r"no tests ran|Ran 0 tests|No tests? (files )?found|No tests to run|no test files|running 0 tests"
    r"|:test NO-SOURCE|\btests 0\b|\b0 passing"
)
_SOME_TESTS = re.compile(r"(?m)^ok\s|running [1-9]|Tests run: [1-9]|\b[1-9]\d* (passed|passing)|:test$")
_EMAIL = re.compile(r"[^@\s,<>]+@[^@\s,<>]+")


class Adoption(NamedTuple):
    """`said` is about the policy and the workflow. `advice` leads in to `next_step`."""

    staged: list[str]
    hooks: list[Installed]
    said: list[str]
    advice: str
    next_step: Cure


def init(
    repo: Repository,
    operators: list[str],
    *,
    can_ask: bool,
    github: bool,
    action: str | None,
    with_hooks: bool,
) -> Adoption:
    """A policy that is there is kept. `action` is where a workflow gets the Action, and implies one."""
    present, is_on_github = _present_policy(repo), github or action is not None
    if action is not None:
        chosen_action(action)  # A wrong one stops us before anything is written.
    if present:
        policy, paths, said = present.policy, [], [f"Kept {present.path} as it is."]
        said += ["To change its operators, edit it."] if operators else []
        paths += _upgrade_attributes(repo)
    else:
        sizes = recent_sizes(repo)
        policy = replace(_proposed(repo, operators, sizes, can_ask), forge=ForgePolicy(reviews=is_on_github))
        paths = _write_policy(repo, policy)
        said = [f"Wrote {paths[0]}:", *_described(policy, sizes), *_tried(repo, policy), ""]
    # A first run that was cut short, or a person, may have written these and not staged them.
    paths += untracked_among(repo, present.path if present else paths[0], ATTRIBUTES)
    write_schemas(repo)
    if is_on_github:
        workflows = write_workflows(repo, policy, action)
        paths, said = paths + workflows.paths, said + workflows.notes
    hooks = install(repo) if with_hooks else []
    paths += [hook.edited for hook in hooks if hook.edited]
    if paths:
        _stage(repo, paths)
    return Adoption(paths, hooks, said, *_next_step(repo, paths, is_first=present is None))


def _present_policy(repo: Repository) -> PolicyFile | None:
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


def _write_policy(repo: Repository, policy: Policy) -> list[str]:
    """Write and stage it, or leave nothing. Returns the paths."""
    files = {POLICY_FILES[0]: policy_text(policy)}
    if not os.path.lexists(os.path.join(repo.root, ATTRIBUTES)):
        files[ATTRIBUTES] = _FOLDED
    try:
        # The policy last: once it is there, none is written again.
        for name, text in reversed(files.items()):
            write_whole(os.path.join(repo.root, name), text.encode(), is_only_writer=True)
        _stage(repo, list(files))
    except BaseException:
        for name in files:
            Path(repo.root, name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            Path(repo.root, HOME).rmdir()
        raise
    return list(files)


def _upgrade_attributes(repo: Repository) -> list[str]:
    """Only a file that nobody has edited is ours to replace."""
    file = Path(repo.root, ATTRIBUTES)
    if not file.is_file() or file.read_text("utf-8", "replace") != _FOLDED_BY_0_1:
        return []
    write_whole(str(file), _FOLDED.encode(), is_only_writer=True)
    return [ATTRIBUTES]


def _stage(repo: Repository, paths: list[str]) -> None:
    try:
        index.add(repo, paths)
    except GitError as error:
        raise SessionkitError(f"{error.message}\nPut that right, then:", Cure("sessionkit init")) from error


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


def _proposed(repo: Repository, operators: list[str], sizes: list[int], can_ask: bool) -> Policy:
    me, authors = identity(repo), recent_authors(repo)
    for given in operators:
        if not _EMAIL.fullmatch(given):
            again = Cure("sessionkit init --operator", me)
            raise SessionkitError(
                f"An operator is named by email, and {given!r} is not one. For example:", again
            )
    is_team = len(authors) > 1
    operators = operators or (_ask_for_operators(me, authors) if is_team and can_ask else [me])
    return propose(repo, Branches(repo).default, map(str.lower, operators), sizes, is_team=is_team)


def _ask_for_operators(me: str, authors: list[str]) -> list[str]:
    print(f"Recent authors: {one_line(', '.join(authors[:8]))}")
    while True:
        try:
            answer = input(f"Who may override the gate in an emergency? Emails [{one_line(me)}]: ")
        except EOFError:
            answer = ""
        emails = answer.replace(",", " ").split()
        if all(map(_EMAIL.fullmatch, emails)):
            return emails or [me]
        print("Give emails, with spaces or commas between them.")


def _described(policy: Policy, sizes: list[int]) -> list[str]:
    is_team = policy.fresh_context.validator == "person"
    fitting = sum(size <= policy.small_change for size in sizes)
    rows = {
        "protects": ", ".join(policy.protect),
        "plans": f"for changes of over {policy.small_change:,} lines"
        + (f"; {fitting} of the last {len(sizes)} changes here would have needed none" if sizes else ""),
        "checks": "; ".join(f"{checker.run} (at merge)" for checker in policy.checkers)
        or "nothing yet: no test command was found",
        "exempts": ", ".join(policy.exempt),
        "routine": "Dependabot's updates" if policy.routine else "",
        "validator": "a second person, since the history has several authors"
        if is_team
        else "anyone; you too, if you say so",
        "operators": ", ".join(policy.operators),
    }
    return [f"  {name:<10} {one_line(text)}" for name, text in rows.items() if text]


def _tried(repo: Repository, policy: Policy) -> Iterator[str]:
    """A checker that is red would refuse everyone, and one that runs no test would pass anything."""
    commands = [Command(each.name, each.run, _TRIAL_SECONDS) for each in policy.checkers]
    for result in run_commands(repo, commands, commit=None):
        run, last = result.command.run, result.output.strip().rpartition("\n")[2]
        if result.outcome == "timed-out":
            said = f"`{run}` takes over {_TRIAL_SECONDS} s, so it was not tried to its end."
        elif _NO_TEST.search(result.output) and not _SOME_TESTS.search(result.output):
            said = f"`{run}` runs no test. Change it in the policy before you commit."
        elif not result.is_green:
            said = f"`{run}` {result.ending}, and would refuse every merge. It said: {clipped(last, 200)}"
        else:
            said = f"`{run}` passes."
        yield f"  {'tried':<10} {one_line(f'{said} {result.note}'.strip())}"


def _next_step(repo: Repository, paths: list[str], *, is_first: bool) -> tuple[str, Cure]:
    if not paths:
        return "To see whether everything works:", Cure("sessionkit doctor")
    commit = Cure(
        "git commit -m", Phrase("chore: add a sessionkit policy" if is_first else "chore: set up sessionkit")
    )
    if set(staged_paths(repo)) - set(paths):  # The user's own staged work stays staged.
        commit = commit.plus("--", *(os.path.relpath(os.path.join(repo.root, path)) for path in paths))
    if not is_first:
        return "Commit what is staged:", commit
    others = (
        "Nobody else needs to install anything."
        if JUDGE in paths
        else "Each other clone then runs `sessionkit install`."
    )
    return f"Look it over, commit it and push it. {others}", commit
