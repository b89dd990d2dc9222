"""The commands that set sessionkit up: `demo`, `init`, `install`, `uninstall` and `doctor`."""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from sessionkit.agents import install as agents
from sessionkit.agents.events import GUARD_EDITS
from sessionkit.agents.tools import TOOLS
from sessionkit.cli.output import emit
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository, named_if_bare
from sessionkit.hooks.install import Installed
from sessionkit.output.terminal import visible
from sessionkit.setup.demo import Stage, play
from sessionkit.setup.doctor import diagnoses_text, examine
from sessionkit.setup.init import init
from sessionkit.setup.install import install, uninstall


def configure_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the repositories in this new folder")


def run_demo(args: argparse.Namespace) -> int:
    if args.keep and args.keep.exists() and (args.keep.is_file() or any(args.keep.iterdir())):
        raise SessionkitError(f"{args.keep} is in use. Name a new or empty folder.")
    place = (
        contextlib.nullcontext(args.keep)
        if args.keep
        else tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    )
    with place as folder:
        play(Stage(Path(folder).resolve()))
    kept = f"The repositories are in {args.keep}. " if args.keep else ""
    print(f"\n{kept}To use it in a repository of your own: sessionkit init")
    return 0


def configure_init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-hooks", action="store_true", help="leave git's hooks alone")
    parser.add_argument(
        "--operator",
        action="append",
        default=[],
        metavar="EMAIL",
        help="someone who may override the gate; by default, you",
    )
    parser.add_argument(
        "--github", action="store_true", help="also write the workflows that gate pull requests"
    )
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO@REF|vendored",
        help="where they get the Action; by default, where this copy came from",
    )


def run_init(args: argparse.Namespace) -> int:
    can_ask = args.format == "text" and sys.stdin.isatty() and sys.stdout.isatty() and "CI" not in os.environ
    done = init(
        Repository(),
        args.operator,
        can_ask=can_ask,
        github=args.github,
        action=args.action,
        with_hooks=not args.no_hooks,
    )
    data = {"staged": done.staged, "hooks": _hooks_data(done.hooks), "next": str(done.next_step)}
    lines = [*done.said, *_hook_lines(done.hooks), "", done.advice, f"  {done.next_step}"]
    emit(args, data, visible("\n".join(lines)))
    return 0


def configure_install(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook, in a bare repository")
    add = parser.add_argument_group("coding agents").add_argument
    add("--agent", choices=list(TOOLS), help="wire this tool's hooks into its project settings")
    add(
        GUARD_EDITS,
        action=argparse.BooleanOptionalAction,
        help="also refuse an edit that the gate would refuse later",
    )
    add("--instructions", action="store_true", help="add a short block to its instructions file")
    add("--allow", action="store_true", help="for claude: let the roles work without a prompt")


@named_if_bare()
def run_install(args: argparse.Namespace) -> int:
    repo, hooks = Repository(), list[Installed]()
    _check_place(repo, args.server)
    if args.agent or args.instructions or args.allow or args.guard_edits is not None:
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
    events, notes = uninstall(Repository(), args.agent, is_server=args.server)
    lines = [*(f"Removed the {event} hook." for event in events), *notes]
    emit(args, {"removed": events, "notes": notes}, visible("\n".join(lines or ["Nothing was installed."])))
    return 0


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    pass


@named_if_bare()
def run_doctor(args: argparse.Namespace) -> int:
    found = examine(Repository())
    is_healthy = all(each.level != "error" for each in found)
    data = {"healthy": is_healthy, "checks": [to_builtins(each, enc_hook=str) for each in found]}
    emit(args, data, diagnoses_text(found, sys.stdout))
    return 0 if is_healthy else 1


def _hook_lines(hooks: list[Installed]) -> list[str]:
    return [f"The {hook.event} hook runs {hook.route.value}. {hook.remark}".rstrip() for hook in hooks]


def _hooks_data(hooks: list[Installed]) -> list[dict[str, Any]]:
    return [{"event": hook.event, "route": hook.route.name.lower()} for hook in hooks]


def _check_place(repo: Repository, is_server: bool) -> None:
    if repo.has_work_tree_elsewhere:
        raise SessionkitError("This is a clone's git directory. Go to its work tree:", Cure("cd .."))
    if repo.is_bare and not is_server:
        raise SessionkitError(
            "This repository is bare, so it gets no commit or push hook. To gate what it receives:",
            Cure("sessionkit install --server"),
        )
    if is_server and not repo.is_bare:
        raise SessionkitError(
            "--server is for the bare repository that people push to. This is a clone. For its own hooks:",
            Cure("sessionkit install"),
        )
