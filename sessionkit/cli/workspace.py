"""Running a command on the workspace."""

import argparse
import sys
from collections.abc import Callable

from msgspec.structs import replace

from sessionkit.agents.identity import current_context
from sessionkit.cli.options import repository_for
from sessionkit.cli.output import emit
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import (
    CANNOT_MERGE,
    CLAIM,
    NextStep,
    for_a_person,
    handed_on,
    next_step,
    reviewing,
)
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.wording import some_of
from sessionkit.hooks.routes import lapsed
from sessionkit.output.progress import progress_on
from sessionkit.output.written import written_data, written_text
from sessionkit.work.changeset import Written
from sessionkit.work.observations import known_to_fail, observations
from sessionkit.work.sessions import Request
from sessionkit.work.visits import Visit
from sessionkit.work.workspace import AlreadyDone, Workspace, locked


def workspace_for(args: argparse.Namespace) -> Workspace:
    """A new one, which has read nothing yet."""
    repo = repository_for(args)
    if "context" not in args:  # An agent's ticket is good for one asking.
        args.context = current_context(repo)
    commits = not getattr(args, "no_commit", False)
    return Workspace(
        repo, args.context, stream=getattr(args, "stream", None), command=args.command_line, commits=commits
    )


def request_from(args: argparse.Namespace, policy: Policy) -> Request:
    return Request(
        mode=mode_called(policy, args.mode) if getattr(args, "mode", None) else None,
        title=args.title,
        words=args.request,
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


def record(
    args: argparse.Namespace,
    action: Callable[[Workspace], Written],
    headline: str | Callable[[Workspace, Written], str],
    draft: bytes = b"",
) -> int:
    """Run the action under the lock, and say what comes next."""
    workspace = workspace_for(args)
    workspace.draft = draft
    try:
        with locked(workspace):
            written = action(workspace)
    except AlreadyDone:
        return already_done(args)
    said = headline if isinstance(headline, str) else headline(workspace, written)
    said += " The records are staged, and not committed." if args.no_commit and written.files else ""
    return report(args, workspace, written, said)


def report(args: argparse.Namespace, workspace: Workspace, written: Written, headline: str) -> int:
    step = _next_step(workspace, written)
    if isinstance(written.session and written.session.handoff, Findings) and step.mode in (
        None,
        "validation",
    ):
        red = known_to_fail(workspace.policy, written.stream, observations(workspace, written.stream))
        written = written._replace(
            warnings=(*written.warnings, *(replace(each, level="warning") for each in red))
        )
        if red and step.mode is None:
            state = f"{CANNOT_MERGE}: {red[0].rule}"
            step = step._replace(
                state=state, advice="Its builder can see why with:", command=Cure("sessionkit done")
            )
    if lapse := lapsed(workspace.repo):
        print(lapse, end="\n\n", file=sys.stderr)
    emit(args, written_data(written, workspace.policy), written_text(written, step, headline, sys.stdout))
    return 0


def _next_step(workspace: Workspace, written: Written) -> NextStep:
    """As it reads for a person, on this branch."""
    step, branch = next_step(workspace.policy, written.stream), workspace.branch
    if onward := handed_on(workspace.policy, written.stream, step, workspace.actor.context):
        return onward
    if written.suggested:
        state = f"does not cover your own edit to {some_of(written.suggested, 3)}"
        return step._replace(state=state, advice="Claim that, for its author to accept:", command=CLAIM)
    if isinstance(workspace, Visit) and step.command.runs("gate"):
        return step._replace(
            command=step.command.plus(
                "--head", f"{workspace.remote}/{branch}" if workspace.remote else str(branch)
            )
        )
    if isinstance(workspace, Visit) and step.command.runs("claim"):
        return step._replace(advice="Its author commits the fixes, and answers:")
    if not (branch and workspace.is_shared and workspace.takes_shortcuts):
        return step
    claims = position(written.stream).claims
    whom = " or ".join(claims.reviewers if claims else ()) or "a reviewer"
    if isinstance(workspace, Visit) and step.command.runs("accept"):
        return step._replace(advice=f"Ask {whom} to run:", command=reviewing(step, branch))
    return for_a_person(workspace.policy, written.stream, step, branch, whom)


def already_done(args: argparse.Namespace) -> int:
    emit(
        args,
        {"verdict": "pass", "problems": []},
        "The last run of this command was cut short after its commit. It is done.",
    )
    return 0
