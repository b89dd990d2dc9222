"""The commands that set sessionkit up: `demo`, `init`, `install`, `uninstall` and `doctor`.

Each `configure_NAME` declares a command's arguments. Each `run_NAME` calls the `setup` package to do the
work, prints the result, and returns the exit status.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from msgspec import to_builtins

from sessionkit.agents import install as agents
from sessionkit.agents.events import GUARD_EDITS
from sessionkit.agents.tools import TOOLS
from sessionkit.cli.output import emit
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository, named_if_bare
from sessionkit.hooks.install import InstalledHook
from sessionkit.output.terminal import visible
from sessionkit.setup.demo.story import play_demo
from sessionkit.setup.doctor import diagnose_installation, diagnoses_text
from sessionkit.setup.init import init
from sessionkit.setup.install import install, uninstall


def configure_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the repositories in this new folder")


def run_demo(args: argparse.Namespace) -> int:
    """Play the demo in a temporary folder, or in the one that `--keep` names."""
    invitation = "To use it in a repository of your own: sessionkit init"
    if args.keep is None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            play_demo(Path(folder).resolve())
        print(f"\n{invitation}")
        return 0
    if args.keep.exists() and (args.keep.is_file() or any(args.keep.iterdir())):
        raise SessionkitError(f"{args.keep} is in use. Name a new or empty folder.")
    play_demo(args.keep.resolve())
    print(f"\nThe repositories are in {args.keep}. {invitation}")
    return 0


def configure_init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-hooks", action="store_true", help="leave git's hooks alone")
    parser.add_argument(
        "--operator",
        action="append",
        default=[],
        metavar="EMAIL",
        help="someone who may override the gate, also as @login or @org/team; by default, you",
    )
    for_a_forge = parser.add_mutually_exclusive_group().add_argument
    for flag, words in [
        ("github", "also write the workflows that gate pull requests"),
        ("gitea", "the same, for Gitea and Forgejo"),
    ]:
        for_a_forge(f"--{flag}", dest="forge", action="store_const", const=flag, help=words)
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO@REF|vendored",
        help="where they get the Action; by default, where this copy came from",
    )


def run_init(args: argparse.Namespace) -> int:
    """Give the repository a policy and hooks, and say what to do next."""
    is_at_terminal = sys.stdin.isatty() and sys.stdout.isatty() and "CI" not in os.environ
    result = init(
        Repository(),
        args.operator,
        can_ask=is_at_terminal and args.format == "text",
        forge=args.forge,
        action=args.action,
        with_hooks=not args.no_hooks,
    )
    data = {"staged": result.staged, "hooks": _hooks_data(result.hooks), "next": str(result.next_command)}
    lines = [*result.report, *_hook_lines(result.hooks), "", result.advice, f"  {result.next_command}"]
    emit(args, data, visible("\n".join(lines)))
    return 0


def configure_install(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook, in a bare repository")
    for_agents = parser.add_argument_group("coding agents")
    for_agents.add_argument(
        "--agent", choices=list(TOOLS), help="wire this tool's hooks into its project settings"
    )
    for_agents.add_argument(
        GUARD_EDITS,
        action=argparse.BooleanOptionalAction,
        help="also refuse an edit that the gate would refuse later",
    )
    for_agents.add_argument(
        "--instructions", action="store_true", help="add a short block to its instructions file"
    )
    for_agents.add_argument(
        "--allow", action="store_true", help="for claude: let the roles work without a prompt"
    )


@named_if_bare()
def run_install(args: argparse.Namespace) -> int:
    """Install git's hooks, or a coding agent's instead if any flag for agents is given."""
    repo = Repository()
    _check_kind_of_repository(repo, is_for_server=args.server)
    is_for_agent = args.agent or args.instructions or args.allow or args.guard_edits is not None
    hooks: list[InstalledHook] = []
    if is_for_agent:
        notes = agents.install(
            repo,
            args.agent,
            guards_edits=args.guard_edits,
            adds_instructions=args.instructions,
            allows=args.allow,
        )
    else:
        hooks, notes = install(repo)
    data = {"hooks": _hooks_data(hooks), "agent": args.agent, "notes": notes}
    emit(args, data, visible("\n".join([*_hook_lines(hooks), *notes])))
    return 0


def configure_uninstall(parser: argparse.ArgumentParser) -> None:
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--agent", choices=list(TOOLS), help="only this tool's hooks")
    only.add_argument("--server", action="store_true", help="only the pre-receive hook of a bare repository")


@named_if_bare()
def run_uninstall(args: argparse.Namespace) -> int:
    """Remove what `install` added, and list it."""
    removed_events, notes = uninstall(Repository(), only_agent=args.agent, only_server=args.server)
    lines = [f"Removed the {event} hook." for event in removed_events] + notes
    text = "\n".join(lines) if lines else "Nothing was installed."
    emit(args, {"removed": removed_events, "notes": notes}, visible(text))
    return 0


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    """Declare nothing: `doctor` has no arguments of its own."""


@named_if_bare()
def run_doctor(args: argparse.Namespace) -> int:
    """Print what works and what does not. The exit status is 1 if there is an error, and 0 for warnings."""
    diagnoses = diagnose_installation(Repository())
    is_healthy = all(diagnosis.level != "error" for diagnosis in diagnoses)
    data = {"healthy": is_healthy, "checks": to_builtins(diagnoses, enc_hook=str)}
    emit(args, data, diagnoses_text(diagnoses, sys.stdout))
    return 0 if is_healthy else 1


def _hook_lines(hooks: list[InstalledHook]) -> list[str]:
    return [f"The {hook.event} hook runs {hook.route.value}. {hook.remark}".rstrip() for hook in hooks]


def _hooks_data(hooks: list[InstalledHook]) -> list[dict[str, str]]:
    return [{"event": hook.event, "route": hook.route.name.lower()} for hook in hooks]


def _check_kind_of_repository(repo: Repository, *, is_for_server: bool) -> None:
    """Raise SessionkitError unless this is a bare repository with `--server`, or a work tree without it."""
    if repo.has_work_tree_elsewhere:
        raise SessionkitError("This is a clone's git directory. Go to its work tree:", Cure("cd .."))
    if repo.is_bare and not is_for_server:
        raise SessionkitError(
            "This repository is bare, so it gets no commit or push hook. To gate what it receives:",
            Cure("sessionkit install --server"),
        )
    if is_for_server and not repo.is_bare:
        raise SessionkitError(
            "--server is for the bare repository that people push to. This is a clone. For its own hooks:",
            Cure("sessionkit install"),
        )
