"""Printing a command's result: data or text, a verdict, or what was recorded."""

import argparse
import json
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.verdict import Verdict
from sessionkit.git.repository import Repository
from sessionkit.output.progress import progress_on
from sessionkit.output.verdict import verdict_data, verdict_text
from sessionkit.output.written import written_data, written_text
from sessionkit.store.index import Glance
from sessionkit.work.changeset import Written
from sessionkit.work.sessions import Request
from sessionkit.work.workspace import AlreadyDone, Workspace, locked


def emit(args: Namespace, data: Mapping[str, Any], text: str) -> None:
    print(json.dumps({"format": 1, **data}) if args.format == "json" else text)


def show_verdict(args: Namespace, verdict: Verdict, action: str) -> int:
    """Returns the exit status."""
    if args.format == "github":
        from sessionkit.output.annotations import annotations

        print(*filter(None, [annotations(verdict)]), end="\n" if verdict.problems else "")
    elif args.format == "sarif":
        from sessionkit.output.sarif import sarif

        print(json.dumps(sarif(verdict)))
    else:
        emit(args, verdict_data(verdict), verdict_text(verdict, action, sys.stdout))
    return 0 if verdict.passes else 1


def request_from(args: argparse.Namespace, policy: Policy) -> Request:
    return Request(
        mode=mode_called(policy, args.mode) if getattr(args, "mode", None) else None,
        title=args.title,
        reason=args.reason,
        follows=args.follows,
        poc=args.poc,
        lens=args.lens,
        participants=tuple(args.participants),
        self_reason=args.self_reason,
        done_when=tuple(args.done_when),
        base=args.base,
        progress=progress_on(sys.stderr),
    )


def mode_called(policy: Policy, word: str) -> Mode:
    if mode := policy.mode_called(word):
        return mode
    raise SessionkitError(f"{word} is not a mode. They are: {', '.join(map(policy.word_for, MODES))}.")


def desk_for(args: argparse.Namespace, repo: Repository, glance: Glance | None = None) -> Workspace:
    def skips_no_hook() -> bool:
        from sessionkit.hooks.routes import has_other_commit_hooks

        return not has_other_commit_hooks(repo)

    workspace = Workspace(
        repo, stream=args.stream, command=args.command_line, commits=not args.no_commit, glance=glance
    )
    workspace.skips_no_hook = skips_no_hook
    return workspace


def record(
    args: argparse.Namespace,
    action: Callable[[Workspace], Written],
    headline: str | Callable[[Workspace, Written], str],
    draft: bytes = b"",
) -> int:
    """Run the action under the lock, and say what comes next."""
    repo = Repository()
    workspace = desk_for(args, repo, Glance(repo, STREAMS))
    workspace.draft = draft
    try:
        with locked(workspace):
            written = action(workspace)
    except AlreadyDone:
        return already_done(args)
    said = headline if isinstance(headline, str) else headline(workspace, written)
    said += " The records are staged, and not committed." if args.no_commit and written.files else ""
    emit(
        args,
        written_data(written, workspace.policy),
        written_text(written, workspace.policy, said, sys.stdout),
    )
    return 0


def already_done(args: argparse.Namespace) -> int:
    emit(
        args,
        {"verdict": "pass", "problems": []},
        "The last run of this command was cut short after its commit. It is done.",
    )
    return 0
