"""`sessionkit install`."""

import argparse
from typing import Any

from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.gate.targets import Branches
from sessionkit.hosts.agents import installing as agents
from sessionkit.hosts.editors import write_schemas
from sessionkit.hosts.git.installing import Installed, install
from sessionkit.store.git import Repository
from sessionkit.store.policies import policy_in_work_tree
from sessionkit.views.terminal import visible

EXAMPLE = "sessionkit install --agent claude"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook, in a bare repository")
    agents.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    _check_place(repo, args.server)
    if args.agent or args.instructions or args.allow or args.guard_edits is not None:
        lines = agents.install(repo, args)
        emit(args, {"hooks": [], "agent": args.agent, "notes": lines}, visible("\n".join(lines)))
        return 0
    hooks = install(repo)
    has_own_policy = not repo.is_bare and policy_in_work_tree(repo) is not None
    if has_own_policy:
        write_schemas(repo)
    notes = [f"Commit {hook.edited}, which now calls it." for hook in hooks if hook.edited]
    if not has_own_policy and Branches(repo).policy_file is None:
        where = "In a clone, write one and push it" if repo.is_bare else "Write one"
        notes.append(f"Nothing is judged until there is a policy. {where}:\n  sessionkit init")
    data = {"hooks": hooks_data(hooks), "agent": None, "notes": notes}
    emit(args, data, visible("\n".join([*hook_lines(hooks), *notes])))
    return 0


def hook_lines(hooks: list[Installed]) -> list[str]:
    return [f"The {hook.event} hook runs {hook.route.value}. {hook.remark}".rstrip() for hook in hooks]


def hooks_data(hooks: list[Installed]) -> list[dict[str, Any]]:
    return [{"event": hook.event, "route": hook.route.name.lower()} for hook in hooks]


def _check_place(repo: Repository, is_server: bool) -> None:
    if repo.is_bare and repo.ask("rev-parse", "--is-bare-repository") != "true":
        raise SessionkitError("This is a clone's git directory. Go to its work tree:", "cd ..")
    if repo.is_bare and not is_server:
        raise SessionkitError(
            "This repository is bare, so it gets no commit or push hook. To gate what it receives:",
            "sessionkit install --server",
        )
    if is_server and not repo.is_bare:
        raise SessionkitError(
            "--server is for the bare repository that people push to. This is a clone. For its own hooks:",
            "sessionkit install",
        )
