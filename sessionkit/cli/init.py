"""`sessionkit init`."""

import argparse
import os
import re
import shlex
import sys

from sessionkit.cli.install import hook_lines, hooks_data
from sessionkit.cli.output import emit
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.policy import Policy
from sessionkit.gate.targets import Branches
from sessionkit.hosts import adopting
from sessionkit.hosts.editors import write_schemas
from sessionkit.hosts.git.installing import install
from sessionkit.hosts.github.source import chosen_action
from sessionkit.hosts.github.workflow import write_workflow
from sessionkit.hosts.proposal import propose, recent_authors
from sessionkit.store import people
from sessionkit.store.git import Repository, decode
from sessionkit.views.terminal import one_line, visible

EXAMPLE = "sessionkit init --github"

_EMAIL = re.compile(r"[^@\s,<>]+@[^@\s,<>]+")


def configure(parser: argparse.ArgumentParser) -> None:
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


def run(args: argparse.Namespace) -> int:
    repo = Repository()
    present = adopting.present_policy(repo)
    if args.action is not None:
        chosen_action(args.action)  # A wrong one stops us before anything is written.
    if present:
        policy, paths, lines = present.policy, [], [f"Kept {present.path} as it is."]
        lines += ["To change its operators, edit it."] if args.operator else []
    else:
        policy = _proposed(repo, args)
        paths = adopting.write_policy(repo, policy)
        lines = [f"Wrote {paths[0]}:", *_described(policy), ""]
    paths += adopting.untracked(repo, present.path if present else paths[0])
    write_schemas(repo)
    if args.github or args.action is not None:
        workflow = write_workflow(repo, policy, args.action)
        paths, lines = paths + workflow.paths, lines + workflow.notes
    hooks = [] if args.no_hooks else install(repo)
    paths += [hook.edited for hook in hooks if hook.edited]
    if paths:
        adopting.stage(repo, paths)
    advice, command = _next_step(repo, paths, is_first=present is None)
    data = {"staged": paths, "hooks": hooks_data(hooks), "next": command}
    emit(args, data, visible("\n".join([*lines, *hook_lines(hooks), "", advice, f"  {command}"])))
    return 0


def _proposed(repo: Repository, args: argparse.Namespace) -> Policy:
    me, authors = people.identity(repo), recent_authors(repo)
    for given in args.operator:
        if not _EMAIL.fullmatch(given):
            again = f"sessionkit init --operator {shlex.quote(me)}"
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


def _next_step(repo: Repository, paths: list[str], *, is_first: bool) -> tuple[str, str]:
    if not paths:
        return "To see whether everything works:", "sessionkit doctor"
    staged = decode(repo.run("diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"))
    commit = f'git commit -m "{"Add a sessionkit policy" if is_first else "Set up sessionkit"}"'
    if set(staged.split("\0")[:-1]) - set(paths):  # The user's own staged work stays staged.
        commit += " -- " + shlex.join(os.path.relpath(os.path.join(repo.root, path)) for path in paths)
    if not is_first:
        return "Commit what is staged:", commit
    return "Look it over, commit it and push it. Each other clone then runs `sessionkit install`.", commit
