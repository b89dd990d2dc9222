"""`sessionkit doctor`, which checks that an installation works, and gives a cure for each part that does not.

Nothing here changes anything, or runs a checker.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from sessionkit.agents import install as agents
from sessionkit.checks.programs import needs_of
from sessionkit.discipline.cures import Cure, Phrase, verbatim
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.gitea_workflow import HOMES, home_of_workflows
from sessionkit.forges.github.source import GITHUBS_HOME
from sessionkit.forges.github.superseded import is_as_written, older_workflows
from sessionkit.forges.github.workflow import Workflows, missing_workflows
from sessionkit.git.config import identity
from sessionkit.git.remotes import refspecs_of
from sessionkit.git.repository import Repository
from sessionkit.hooks import lfs, scripts
from sessionkit.hooks.install import hooks_added_since_install, install_command
from sessionkit.hooks.routes import Route, route_of, skip_setting
from sessionkit.output.terminal import one_line, paint, visible
from sessionkit.setup.diagnosis import Diagnosis
from sessionkit.setup.protection import diagnose_the_forge
from sessionkit.store.branches import Branches
from sessionkit.store.policy import PolicyFile, policy_in_work_tree
from sessionkit.version import __version__

_CI_FILE_PATTERNS = (
    *(f"{home}/workflows/*.y*ml" for home in HOMES),
    ".gitlab-ci.yml",
    ".gitlab/ci/*.yml",
    ".circleci/config.yml",
    "azure-pipelines.yml",
    "Jenkinsfile",
)
_CALLS_THE_GATE = re.compile(r"(?m)^[^#\n]*(uses:\s*\S*sessionkit|sessionkit gate\b)")
_COLOUR_OF_LEVEL = {"ok": "green", "warning": "yellow", "error": "red"}  # From best to worst.
_CURE_INDENT = " " * 24  # Two columns further in than the message above it.


def diagnose_installation(repo: Repository) -> list[Diagnosis]:
    """Return a diagnosis, good or bad, of each part of the installation.

    Those are the hooks, the policy and the protected branches. A clone also has the checkers' programs, the
    user's identity, the CI workflow, the coding agents' hooks and, if its team works by pull request, the
    forge.
    """
    branches = Branches(repo)
    work_tree_policy = None if repo.is_bare else policy_in_work_tree(repo)
    policy_file = work_tree_policy or branches.policy_in_force()

    works_by_pull_request = bool(policy_file and policy_file.policy.forge.reviews and not repo.is_bare)

    diagnoses = list(_diagnose_hooks(repo, are_optional=works_by_pull_request))
    diagnoses += _diagnose_policy(repo, policy_file, branches)
    if policy_file and not policy_file.problems:
        diagnoses.append(_diagnose_protected_branches(repo, policy_file, branches))
        if not repo.is_bare:
            diagnoses += _diagnose_programs(repo, policy_file)
        if works_by_pull_request:
            diagnoses += diagnose_the_forge(repo, policy_file.policy, branches)
    if not repo.is_bare:
        diagnoses.append(_diagnose_identity(repo))
        diagnoses.append(_diagnose_workflows(repo, work_tree_policy.policy if work_tree_policy else None))
        diagnoses += _diagnose_agents(repo)
    return diagnoses


def diagnoses_text(diagnoses: list[Diagnosis], out: TextIO) -> str:
    """Return the diagnoses as a table, coloured if `out` takes colour. The worst come last."""
    lines = []
    for level, colour in _COLOUR_OF_LEVEL.items():
        label = paint(f"{level:<8}", colour, out)
        for diagnosis in diagnoses:
            if diagnosis.level != level:
                continue
            lines.append(f"{label} {diagnosis.name:<12} {one_line(diagnosis.message)}")
            if diagnosis.fix:
                lines.append(_CURE_INDENT + visible(str(diagnosis.fix)))
    return "\n".join(lines)


def _diagnose_hooks(repo: Repository, *, are_optional: bool) -> Iterator[Diagnosis]:
    if are_optional and not any(route_of(repo, event) for event in scripts.events_of(repo)):
        yield Diagnosis("hooks", "ok", "This clone has none, and needs none: the team works by pull request.")
        return
    for event in scripts.events_of(repo):
        yield _diagnose_hook(repo, event)
    if names := hooks_added_since_install(repo):
        message = f"{', '.join(names)} came after our hooks, and may not run."
        yield Diagnosis("hooks", "warning", message, install_command(repo))
    if not repo.is_bare and lfs.needs_our_upload(repo) and not shutil.which("git-lfs"):
        message = "This clone holds Git LFS objects, and git-lfs is not on PATH to upload them."
        yield Diagnosis("lfs", "error", message, Cure("git lfs version"))


def _diagnose_hook(repo: Repository, event: str) -> Diagnosis:
    route = route_of(repo, event)
    if route is None:
        return Diagnosis(event, "error", "Git would not run this hook.", install_command(repo))
    if route is Route.FRAMEWORK and event == "pre-push":
        message = f"It runs {route.value}, and so sees one ref of a push."
        return Diagnosis(event, "warning", message, install_command(repo))
    if fault := _fault_on_starting(repo, event, route):
        fix = _add_to_path_command() if route is Route.BY_HAND else install_command(repo)
        return Diagnosis(event, "error", f"It is installed, but {fault}", fix)
    if setting := skip_setting(repo, event, route):
        return Diagnosis(event, "error" if setting.always_skips else "warning", setting.message, setting.cure)
    return Diagnosis(event, "ok", f"It runs {route.value}.")


def _fault_on_starting(repo: Repository, event: str, route: Route) -> str | None:
    """Start the hook with a flag that makes it print its version. Return what went wrong, or None."""
    if route is Route.FRAMEWORK:
        return None  # pre-commit and prek install a copy of their own.
    program = ["sessionkit", "hook"] if route is Route.BY_HAND else ["sh", str(scripts.runner_path(repo))]
    try:
        probe = subprocess.run(
            [*program, event, scripts.PROBE_FLAG], cwd=repo.root, input=b"", capture_output=True
        )
    except FileNotFoundError:
        # A missing sh is no fault: Git for Windows brings one that is not on everyone's PATH.
        return "sessionkit is not on PATH." if route is Route.BY_HAND else None
    version, errors = os.fsdecode(probe.stdout).strip(), os.fsdecode(probe.stderr).strip()
    if version == __version__:
        return "it works only where sessionkit is on PATH." if scripts.FROM_PATH_NOTICE in errors else None
    if version and probe.returncode == 0:
        return f"it runs version {version}, and this is {__version__}."
    error_lines = errors.split("\n")
    cause = error_lines[-1] if errors.startswith("Traceback") else error_lines[0]
    return f"it fails: {cause}"


def _diagnose_policy(
    repo: Repository, policy_file: PolicyFile | None, branches: Branches
) -> Iterator[Diagnosis]:
    if policy_file is None and repo.is_bare:
        message = f"{branches.default} has no policy, so nothing is judged. In a clone:"
        yield Diagnosis("policy", "error", message, Cure("sessionkit init"))
    elif policy_file is None:
        yield Diagnosis("policy", "error", "This repository has no policy.", Cure("sessionkit init"))
    elif policy_file.problems:
        for problem in policy_file.problems:
            message = f"{problem.place}: {problem.message}"
            yield Diagnosis("policy", "error", message, _edit_command(policy_file.path))
    elif branches.policy_in_force() is None:
        message = f"{policy_file.path} is valid, and takes effect once it is on {branches.default}."
        yield Diagnosis("policy", "warning", message, _landing_command(repo, policy_file.path, branches))
    elif policy_file.policy.only_warns:
        yield Diagnosis("policy", "ok", f"{policy_file.path} is valid. It only warns.")
    else:
        yield Diagnosis("policy", "ok", f"{policy_file.path} is valid.")


def _diagnose_protected_branches(repo: Repository, policy_file: PolicyFile, branches: Branches) -> Diagnosis:
    policy = policy_file.policy
    if existing := [name for name in branches.protected(policy) if branches.tip(name)]:
        return Diagnosis("branch", "ok", f"Protected: {', '.join(existing)}.")
    if not repo.commit("HEAD") and policy.protects(repo.branch() or ""):
        return Diagnosis("branch", "ok", f"{repo.branch()} is protected from its first commit.")
    no_match = f"No branch here matches `protect` ({', '.join(policy.protect) or 'empty'})"
    refspecs = refspecs_of(repo)
    for remote in branches.remotes:
        if refspecs[remote] and not any("*" in refspec for refspec in refspecs[remote]):
            fetch_all = Cure("git remote set-branches", remote, "*").then(Cure("git fetch", remote))
            return Diagnosis("branch", "error", f"{no_match}, and this clone fetches only some.", fetch_all)
    message = f"{no_match}. The default branch is {branches.default}."
    return Diagnosis("branch", "error", message, _edit_command(policy_file.path))


def _diagnose_programs(repo: Repository, policy_file: PolicyFile) -> Iterator[Diagnosis]:
    """Yield whether each checker would find its programs here, and an error if `setup` would not."""
    policy, edit_policy = policy_file.policy, _edit_command(policy_file.path)
    for need in needs_of(policy, (), repo.root, asks_python=True):
        missing = " and ".join(need.missing)
        if need.kind == "setup":
            if missing:
                yield Diagnosis(
                    "setup", "error", f"It needs {missing}. Install that, or change it:", edit_policy
                )
        elif not missing:
            yield Diagnosis("checker", "ok", f"{need.name} can start.")
        elif policy.setup:
            message = f"{need.name} needs {missing}, which the policy's setup may bring."
            yield Diagnosis("checker", "warning", message, verbatim(policy.setup))
        else:
            message = f"{need.name} needs {missing}. Install that, or change the checker:"
            yield Diagnosis("checker", "error", message, edit_policy)


def _diagnose_identity(repo: Repository) -> Diagnosis:
    try:
        return Diagnosis("identity", "ok", f"You are {identity(repo)}.")
    except SessionkitError as error:
        return Diagnosis("identity", "error", error.message, error.cure)


def _diagnose_workflows(repo: Repository, policy: Policy | None) -> Diagnosis:
    """Return whether CI calls the gate, with workflows that are up to date. `policy` is the work tree's."""
    root = Path(repo.root)
    home = home_of_workflows(root)
    is_on_gitea = home != GITHUBS_HOME and (root / home).exists()
    write_workflows = Cure("sessionkit init", "--gitea" if is_on_gitea else "--github")
    older, missing = older_workflows(root), missing_workflows(root, home)
    if older:
        message = f"{older[0]} is from an older release, whose check a pull request can pass by itself."
        # `init` adds the new workflows, but removes an older one only if nobody has edited it.
        if missing or (policy is not None and is_as_written(root, policy, older[0])):
            return Diagnosis("workflow", "warning", message, write_workflows)
        return Diagnosis("workflow", "warning", message, Cure("git rm --", *(f":/{path}" for path in older)))
    if 0 < len(missing) < len(Workflows._fields):
        return Diagnosis("workflow", "warning", f"The other workflows need {missing[0]}.", write_workflows)
    if ci_file := _ci_file_that_calls_the_gate(root):
        return Diagnosis("workflow", "ok", f"{ci_file} calls the gate.")
    if policy is not None and policy.forge.reviews and not (root / GITHUBS_HOME).exists():
        message = "No workflow here calls the gate. In another CI, run `gate --open`. For Gitea or Forgejo:"
        return Diagnosis("workflow", "warning", message, Cure("sessionkit init --gitea"))
    message = (
        "No workflow calls the gate. Unless the server has the hook, --no-verify gets past it. For GitHub:"
    )
    return Diagnosis("workflow", "warning", message, write_workflows)


def _ci_file_that_calls_the_gate(root: Path) -> str | None:
    for pattern in _CI_FILE_PATTERNS:
        for path in root.glob(pattern):
            if _CALLS_THE_GATE.search(scripts.read(path)):
                return path.relative_to(root).as_posix()
    return None


def _diagnose_agents(repo: Repository) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each coding agent whose settings in this project call our hooks."""
    try:
        tools = agents.installed_tools(repo)
    except SessionkitError as error:
        yield Diagnosis("agent", "error", error.message, error.cure or Cure("sessionkit doctor"))
        return
    for tool in tools:
        if reason := tool.why_hooks_are_skipped(repo.root):
            start_the_agent = Cure(tool.headless_command[0])
            yield Diagnosis("agent", "warning", f"{tool.title} skips the hooks. {reason}", start_the_agent)
        elif shutil.which("sessionkit"):
            yield Diagnosis("agent", "ok", f"{tool.title} calls the hooks, from {tool.settings_file}.")
        else:
            message = f"{tool.title}'s hooks do nothing, because sessionkit is not on PATH."
            yield Diagnosis("agent", "error", message, _add_to_path_command())


def _add_to_path_command() -> Cure:
    return verbatim(f'export PATH="$PATH":{shlex.quote(os.path.dirname(sys.executable))}')


def _edit_command(path: str) -> Cure:
    """Return a command that opens a file of the repository in git's editor, from any of its folders."""
    return verbatim(f'sh -c "$(git var GIT_EDITOR) $(git rev-parse --show-cdup){path}"')


def _landing_command(repo: Repository, policy_path: str, branches: Branches) -> Cure:
    """Return the next command that brings a new policy toward the default branch: commit, push or merge."""
    is_committed = bool(repo.objects([f"HEAD:{policy_path}"]))
    if not is_committed:
        commit = Cure("git commit -m", Phrase("chore: add a sessionkit policy"))
        return Cure("git add", f":/{policy_path}").then(commit)
    if branches.remotes:
        remote = "origin" if "origin" in branches.remotes else branches.remotes[0]
        return Cure("git push -u", remote, "HEAD")
    return Cure("git switch", branches.default).then(Cure("git merge", repo.commit("HEAD") or "HEAD"))
