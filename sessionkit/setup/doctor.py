"""Whether the installation works. Nothing here changes anything, or runs a checker."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TextIO

from msgspec import Struct

from sessionkit import __version__
from sessionkit.agents import install as agents
from sessionkit.checks.programs import needs_of
from sessionkit.discipline.cures import Cure, Phrase, verbatim
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.superseded import is_as_written, older_workflows
from sessionkit.forges.github.workflow import WORKFLOWS, missing_workflows
from sessionkit.git import config
from sessionkit.git.remotes import refspecs_of
from sessionkit.git.repository import Repository
from sessionkit.hooks import lfs, scripts
from sessionkit.hooks.install import cut_off, install_command
from sessionkit.hooks.routes import Route, route_of, turned_off
from sessionkit.output.terminal import one_line, paint, visible
from sessionkit.store.branches import Branches
from sessionkit.store.policy import PolicyFile, policy_in_work_tree

_OTHER_CI = (
    ".gitlab-ci.yml",
    ".gitlab/ci/*.yml",
    ".circleci/config.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
)
_CALLS_THE_GATE = re.compile(r"(?m)^[^#\n]*(uses:\s*\S*sessionkit|sessionkit gate\b)")
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


class Diagnosis(Struct, frozen=True):
    name: str
    level: Literal["ok", "warning", "error"]
    message: str
    fix: Cure | None = None  # Always there, unless all is well.


def examine(repo: Repository) -> list[Diagnosis]:
    branches = Branches(repo)
    file = (None if repo.is_bare else policy_in_work_tree(repo)) or branches.policy_in_force()
    found = [*_hooks(repo), *_policy(repo, file, branches)]
    if file and not file.problems:
        found.append(_protected(repo, file.path, file.policy, branches))
        found += [] if repo.is_bare else _checkers(repo, file.policy, file.path)
    if not repo.is_bare:
        found += [_identity(repo), _workflow(repo), *_agents(repo)]
    return found


def diagnoses_text(found: list[Diagnosis], out: TextIO) -> str:
    """The worst last, where they stay on the screen."""
    lines = []
    for each in sorted(found, key=lambda each: list(_COLOURS).index(each.level)):
        lines.append(
            f"{paint(f'{each.level:<8}', _COLOURS[each.level], out)} {each.name:<12} {one_line(each.message)}"
        )
        lines += [f"{'':24}{visible(str(each.fix))}"] if each.fix else []
    return "\n".join(lines)


def _hooks(repo: Repository) -> Iterator[Diagnosis]:
    install = install_command(repo)
    for event in scripts.events_of(repo):
        route = route_of(repo, event)
        if route is None:
            yield Diagnosis(event, "error", "Git would not run this hook.", install)
        elif route is Route.FRAMEWORK and event == "pre-push":
            yield Diagnosis(
                event, "warning", f"It runs {route.value}, and so sees one ref of a push.", install
            )
        elif route is not Route.FRAMEWORK and (fault := _fault_in_running(repo, event, route)):
            yield Diagnosis(
                event,
                "error",
                f"It is installed, but {fault}",
                _onto_path() if route is Route.BY_HAND else install,
            )
        elif (why := turned_off(repo, event, route)) and (variable := re.match(r"(\w+)=", why)):
            yield Diagnosis(event, "error", why, Cure("unset", variable[1]))
        elif why:
            yield Diagnosis(event, "warning", why, Cure("lefthook dump"))
        else:
            yield Diagnosis(event, "ok", f"It runs {route.value}.")
    if names := cut_off(repo):
        yield Diagnosis(
            "hooks", "warning", f"{', '.join(names)} came after our hooks, and may not run.", install
        )
    if not repo.is_bare and lfs.is_shut_out(repo) and not shutil.which("git-lfs"):
        message = "This clone holds Git LFS objects, and git-lfs is not on PATH to upload them."
        yield Diagnosis("lfs", "error", message, Cure("git lfs version"))


def _fault_in_running(repo: Repository, event: str, route: Route) -> str | None:
    runner = scripts.runner_path(repo)
    program = ("sessionkit", "hook") if route is Route.BY_HAND else ("sh", str(runner))
    try:
        done = subprocess.run((*program, event, scripts.PROBE), cwd=repo.root, input=b"", capture_output=True)
    except FileNotFoundError:
        # Git for Windows brings an sh that is not on everyone's PATH.
        return "sessionkit is not on PATH." if route is Route.BY_HAND else None
    if os.fsdecode(done.stdout).strip() == __version__:
        return (
            "it works only where sessionkit is on PATH."
            if scripts.FROM_PATH in os.fsdecode(done.stderr)
            else None
        )
    if done.returncode == 0 and done.stdout.strip():
        return f"it runs version {os.fsdecode(done.stdout).strip()}, and this is {__version__}."
    said = os.fsdecode(done.stderr).strip().split("\n")
    return f"it fails: {said[-1] if said[0].startswith('Traceback') else said[0]}"


def _onto_path() -> Cure:
    return verbatim(f'export PATH="$PATH":{shlex.quote(os.path.dirname(sys.executable))}')


def _policy(repo: Repository, file: PolicyFile | None, branches: Branches) -> Iterator[Diagnosis]:
    if file is None and repo.is_bare:
        message = f"{branches.default} has no policy, so nothing is judged. In a clone:"
        yield Diagnosis("policy", "error", message, Cure("sessionkit init"))
    elif file is None:
        yield Diagnosis("policy", "error", "This repository has no policy.", Cure("sessionkit init"))
    elif file.problems:
        for problem in file.problems:
            yield Diagnosis(
                "policy", "error", f"{problem.place}: {problem.message}", _edit_command(file.path)
            )
    elif branches.policy_in_force() is None:
        message = f"{file.path} is valid, and takes effect once it is on {branches.default}."
        yield Diagnosis("policy", "warning", message, _landing_command(repo, file.path, branches))
    else:
        mode = " It only warns." if file.policy.only_warns else ""
        yield Diagnosis("policy", "ok", f"{file.path} is valid.{mode}")


def _edit_command(path: str) -> Cure:
    """Opens the file in git's editor, from any folder of the work tree."""
    return verbatim(f'sh -c "$(git var GIT_EDITOR) $(git rev-parse --show-cdup){path}"')


def _landing_command(repo: Repository, path: str, branches: Branches) -> Cure:
    if not repo.objects([f"HEAD:{path}"]):
        return Cure("git add", f":/{path}").then(
            Cure("git commit -m", Phrase("chore: add a sessionkit policy"))
        )
    if remote := "origin" if "origin" in branches.remotes else next(iter(branches.remotes), None):
        return Cure("git push -u", remote, "HEAD")
    return Cure("git switch", branches.default).then(Cure("git merge", repo.commit("HEAD") or "HEAD"))


def _protected(repo: Repository, path: str, policy: Policy, branches: Branches) -> Diagnosis:
    known = [name for name in branches.protected(policy) if branches.tip(name)]
    if known:
        return Diagnosis("branch", "ok", f"Protected: {', '.join(known)}.")
    if not repo.commit("HEAD") and policy.protects(repo.branch() or ""):
        return Diagnosis("branch", "ok", f"{repo.branch()} is protected from its first commit.")
    wanted = f"No branch here matches `protect` ({', '.join(policy.protect) or 'empty'})"
    refspecs = refspecs_of(repo)
    for remote in branches.remotes:
        if refspecs[remote] and not any("*" in each for each in refspecs[remote]):
            fetch = Cure("git remote set-branches", remote, "*").then(Cure("git fetch", remote))
            return Diagnosis("branch", "error", f"{wanted}, and this clone fetches only some.", fetch)
    return Diagnosis(
        "branch", "error", f"{wanted}. The default branch is {branches.default}.", _edit_command(path)
    )


def _checkers(repo: Repository, policy: Policy, path: str) -> Iterator[Diagnosis]:
    for kind, name, programs in needs_of(policy, (), repo.root, asks_python=True):
        missing = " and ".join(programs)
        if kind == "setup":
            if missing:
                yield Diagnosis(
                    kind, "error", f"It needs {missing}. Install that, or change it:", _edit_command(path)
                )
        elif not missing:
            yield Diagnosis(kind, "ok", f"{name} can start.")
        elif policy.setup:
            message = f"{name} needs {missing}, which the policy's setup may bring."
            yield Diagnosis(kind, "warning", message, verbatim(policy.setup))
        else:
            message = f"{name} needs {missing}. Install that, or change the checker:"
            yield Diagnosis(kind, "error", message, _edit_command(path))


def _identity(repo: Repository) -> Diagnosis:
    try:
        return Diagnosis("identity", "ok", f"You are {config.identity(repo)}.")
    except SessionkitError as error:
        return Diagnosis("identity", "error", error.message, error.cure)


def _workflow(repo: Repository) -> Diagnosis:
    root, own = Path(repo.root), policy_in_work_tree(repo)
    set_up, older, missing = Cure("sessionkit init --github"), older_workflows(root), missing_workflows(root)
    if older:
        message = f"{older[0]} is from an older release, whose check a pull request can pass by itself."
        is_replaceable = missing or (own and is_as_written(root, own.policy, older[0]))
        fix = set_up if is_replaceable else Cure("git rm --", *(f":/{path}" for path in older))
        return Diagnosis("workflow", "warning", message, fix)
    if missing and len(missing) < len(WORKFLOWS):
        return Diagnosis("workflow", "warning", f"The other workflows need {missing[0]}.", set_up)
    for path in (path for pattern in (".github/workflows/*.y*ml", *_OTHER_CI) for path in root.glob(pattern)):
        if _CALLS_THE_GATE.search(scripts.read(path)):
            return Diagnosis("workflow", "ok", f"{path.relative_to(root).as_posix()} calls the gate.")
    if own and own.policy.forge.reviews and not (root / ".github").exists():
        message = "No workflow here calls the gate. Have your CI run this for each pull request:"
        fix = Cure("sessionkit gate --pull-request", Phrase("its URL"), "--post-status")
        return Diagnosis("workflow", "warning", message, fix)
    message = (
        "No workflow calls the gate. Unless the server has the hook, --no-verify gets past it. For GitHub:"
    )
    return Diagnosis("workflow", "warning", message, set_up)


def _agents(repo: Repository) -> Iterator[Diagnosis]:
    try:
        tools = agents.installed(repo)
    except SessionkitError as error:
        yield Diagnosis("agent", "error", error.message, error.cure or Cure("sessionkit doctor"))
        return
    for tool in tools:
        if why := tool.distrust(repo.root):
            yield Diagnosis(
                "agent", "warning", f"{tool.title} skips the hooks. {why}", Cure(tool.headless[0])
            )
        elif shutil.which("sessionkit"):
            yield Diagnosis("agent", "ok", f"{tool.title} calls the hooks, from {tool.settings_file}.")
        else:
            message = f"{tool.title}'s hooks do nothing, because sessionkit is not on PATH."
            yield Diagnosis("agent", "error", message, _onto_path())
