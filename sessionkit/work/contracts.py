"""Sealing a contract, and running it. Law 9: done means that it passes now."""

import os
from collections.abc import Iterable
from dataclasses import replace

from sessionkit.checks.commands import run_commands
from sessionkit.checks.process import Progress
from sessionkit.discipline.errors import Refused
from sessionkit.discipline.facts import Command, Facts
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Check, Contract
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import checks_due, waived
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.git.repository import nul_separated
from sessionkit.git.trees import versions_at
from sessionkit.store.patches import measured
from sessionkit.work.changeset import Changeset
from sessionkit.work.workspace import Workspace


def numbered_checks(commands: Iterable[str]) -> tuple[Check, ...]:
    return tuple(Check(f"check-{number}", run) for number, run in enumerate(commands, 1))


def tried(changeset: Changeset, contract: Contract, progress: Progress | None) -> Contract:
    """The contract after one run in the work tree, where the planner's tests may still be uncommitted."""
    from sessionkit.checks.commands import run_commands

    commands = [
        Command(each.name, each.run, each.timeout, contract.stream) for each in contract.checks if each.run
    ]
    results = run_commands(changeset.workspace.repo, commands, commit=None, progress=progress)
    red = tuple(result.command.name for result in results if not result.is_green)
    if results and not red:
        message = "Every check of the contract is green already, so it proves nothing about the work."
        changeset.warn(
            Problem(
                "thin-handoff", message, "sessionkit explain thin-handoff", "Why that matters:", "warning"
            )
        )
    return replace(contract, red_before=red)


def pins_of(workspace: Workspace, checks: tuple[Check, ...]) -> tuple[Fingerprint, ...]:
    """Each pinned file, from its version on the base to the one in the work tree."""
    if not any(check.pins for check in checks):
        return ()
    listed = _listed(workspace, "--cached", "--others", "--exclude-standard")
    present = [path for path in listed if os.path.lexists(os.path.join(workspace.repo.root, path))]
    pinned: set[str] = set()
    for check in checks:
        found = {path for path in present if matches(check.pins, path)}
        if check.pins and not found:
            message = f"done_when: {check.name} pins {', '.join(check.pins)}, and no such file exists."
            advice = "Write the test first, or take out the pin. Then:"
            raise Refused([Problem("invalid-record", message, workspace.command, advice)])
        pinned |= found
    paths = sorted(pinned)
    old = versions_at(workspace.repo, workspace.start, paths) if workspace.start else {}
    new = _as_they_would_be_committed(workspace, paths)
    return tuple(
        measured(
            workspace.repo,
            [Fingerprint(path, old.get(path, ABSENT), new[path]) for path in paths if path in new],
        )
    )


def run_contract(workspace: Workspace, progress: Progress | None = None) -> Verdict:
    """In the work tree as it is. Without a contract, the policy's checkers stand in."""
    policy, stream = workspace.policy, workspace.current
    workspace.check_whole()
    skipped = waived(stream) if stream else set()
    checkers = [
        Command(each.name, each.run, each.timeout) for each in policy.checkers if each.name not in skipped
    ]
    commands = (checks_due(stream) if stream else []) or checkers
    return verdict_on(
        Facts(policy=policy, results=run_commands(workspace.repo, commands, commit=None, progress=progress))
    )


def _listed(workspace: Workspace, *options: str) -> list[str]:
    return nul_separated(workspace.repo.run("ls-files", "-z", *options))


def _as_they_would_be_committed(workspace: Workspace, paths: list[str]) -> dict[str, str]:
    """Through an index of our own, so that git's filters apply and the user's index is left alone."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        index = os.path.join(folder, "index")
        shutil.copy2(os.path.join(workspace.repo.git_dir, "index"), index)
        env = {"GIT_INDEX_FILE": index}
        workspace.repo.run(
            "update-index",
            "--add",
            "-z",
            "--stdin",
            stdin=b"".join(os.fsencode(path) + b"\0" for path in paths),
            env=env,
        )
        entries = nul_separated(workspace.repo.run("ls-files", "-z", "--stage", env=env))
    wanted = set(paths)
    return {
        path: about.rpartition(" ")[0]
        for about, _, path in (entry.partition("\t") for entry in entries)
        if path in wanted
    }
