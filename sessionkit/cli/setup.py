"""The commands that set sessionkit up: `demo`, `init`, `install`, `uninstall` and `doctor`."""

import argparse
import contextlib
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from sessionkit.agents import install as agents
from sessionkit.agents.tools import TOOLS
from sessionkit.cli.output import emit
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.forges.github.source import chosen_action
from sessionkit.forges.github.workflow import write_workflow
from sessionkit.git import config
from sessionkit.git.index import staged_paths
from sessionkit.git.repository import Repository
from sessionkit.hooks.install import Installed, install, uninstall
from sessionkit.hooks.routes import route_of
from sessionkit.hooks.scripts import events_of
from sessionkit.output.terminal import one_line, paint, visible
from sessionkit.setup import init
from sessionkit.setup.demo import Stage, play
from sessionkit.setup.doctor import Diagnosis, examine
from sessionkit.setup.init import remove_schemas, write_schemas
from sessionkit.setup.proposal import propose, recent_authors
from sessionkit.store.branches import Branches
from sessionkit.store.policy import policy_in_work_tree

_EMAIL = re.compile(r"[^@\s,<>]+@[^@\s,<>]+")
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}
_MARGIN = " " * 22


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
        "--github", action="store_true", help="also write a workflow that gates pull requests"
    )
    parser.add_argument(
        "--action",
        metavar="OWNER/REPO@REF|vendored",
        help="where that workflow gets the Action; by default, where this copy came from",
    )


def run_init(args: argparse.Namespace) -> int:
    repo = Repository()
    present = init.present_policy(repo)
    if args.action is not None:
        chosen_action(args.action)  # A wrong one stops us before anything is written.
    if present:
        policy, paths, lines = present.policy, [], [f"Kept {present.path} as it is."]
        lines += ["To change its operators, edit it."] if args.operator else []
    else:
        policy = _proposed(repo, args)
        paths = init.write_policy(repo, policy)
        lines = [f"Wrote {paths[0]}:", *_described(policy), ""]
    paths += init.untracked(repo, present.path if present else paths[0])
    write_schemas(repo)
    if args.github or args.action is not None:
        workflow = write_workflow(repo, policy, args.action)
        paths, lines = paths + workflow.paths, lines + workflow.notes
    hooks = [] if args.no_hooks else install(repo)
    paths += [hook.edited for hook in hooks if hook.edited]
    if paths:
        init.stage(repo, paths)
    advice, command = _next_step(repo, paths, is_first=present is None)
    data = {"staged": paths, "hooks": hooks_data(hooks), "next": str(command)}
    emit(args, data, visible("\n".join([*lines, *hook_lines(hooks), "", advice, f"  {command}"])))
    return 0


def configure_install(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", action="store_true", help="the pre-receive hook, in a bare repository")
    agents.add_arguments(parser)


def run_install(args: argparse.Namespace) -> int:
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
    if not has_own_policy and Branches(repo).policy_in_force() is None:
        where = "In a clone, write one and push it" if repo.is_bare else "Write one"
        notes.append(f"Nothing is judged until there is a policy. {where}:\n  sessionkit init")
    data = {"hooks": hooks_data(hooks), "agent": None, "notes": notes}
    emit(args, data, visible("\n".join([*hook_lines(hooks), *notes])))
    return 0


def hook_lines(hooks: list[Installed]) -> list[str]:
    return [f"The {hook.event} hook runs {hook.route.value}. {hook.remark}".rstrip() for hook in hooks]


def hooks_data(hooks: list[Installed]) -> list[dict[str, Any]]:
    return [{"event": hook.event, "route": hook.route.name.lower()} for hook in hooks]


def configure_uninstall(parser: argparse.ArgumentParser) -> None:
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--agent", choices=list(TOOLS), help="only this tool's hooks")
    only.add_argument("--server", action="store_true", help="only the pre-receive hook of a bare repository")


def run_uninstall(args: argparse.Namespace) -> int:
    repo = Repository()
    is_for_git = args.agent is None and (repo.is_bare or not args.server)
    notes = [] if args.server else agents.uninstall(repo, args.agent)
    events = uninstall(repo) if is_for_git else []
    if is_for_git:
        remove_schemas(repo)
        notes += [
            f"The {event} hook still runs {route.value}. That is in the project's files, for you to take out."
            for event in events_of(repo)
            if (route := route_of(repo, event))
        ]
    lines = [*(f"Removed the {event} hook." for event in events), *notes]
    emit(args, {"removed": events, "notes": notes}, visible("\n".join(lines or ["Nothing was installed."])))
    return 0


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    pass


def run_doctor(args: argparse.Namespace) -> int:
    found = examine(Repository())
    is_healthy = all(each.level != "error" for each in found)
    worst_last = sorted(found, key=lambda each: list(_COLOURS).index(each.level))
    data = {"healthy": is_healthy, "checks": [to_builtins(each, enc_hook=str) for each in found]}
    emit(args, data, "\n".join(map(_diagnosis_text, worst_last)))
    return 0 if is_healthy else 1


def _proposed(repo: Repository, args: argparse.Namespace) -> Policy:
    me, authors = config.identity(repo), recent_authors(repo)
    for given in args.operator:
        if not _EMAIL.fullmatch(given):
            again = Cure("sessionkit init --operator", me)
            raise SessionkitError(
                f"An operator is named by email, and {given!r} is not one. For example:", again
            )
    is_team = len(authors) > 1
    can_ask = args.format == "text" and sys.stdin.isatty() and sys.stdout.isatty() and "CI" not in os.environ
    operators = args.operator or (_ask_for_operators(me, authors) if is_team and can_ask else [me])
    return propose(repo, Branches(repo).default, map(str.lower, operators), is_team=is_team)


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


def _described(policy: Policy) -> list[str]:
    is_team = policy.fresh_context.validator == "person"
    rows = {
        "protects": ", ".join(policy.protect),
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


def _next_step(repo: Repository, paths: list[str], *, is_first: bool) -> tuple[str, Cure]:
    if not paths:
        return "To see whether everything works:", Cure("sessionkit doctor")
    commit = Cure("git commit -m", Phrase("Add a sessionkit policy" if is_first else "Set up sessionkit"))
    if set(staged_paths(repo)) - set(paths):  # The user's own staged work stays staged.
        commit = commit.plus("--", *(os.path.relpath(os.path.join(repo.root, path)) for path in paths))
    if not is_first:
        return "Commit what is staged:", commit
    return "Look it over, commit it and push it. Each other clone then runs `sessionkit install`.", commit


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


def _diagnosis_text(found: Diagnosis) -> str:
    level = paint(f"{found.level:<8}", _COLOURS[found.level], sys.stdout)
    fix = f"\n{_MARGIN}  {visible(str(found.fix))}" if found.fix else ""
    return f"{level} {found.name:<12} {one_line(found.message)}{fix}"
