"""Running a command on the workspace."""

import argparse
import sys
from collections.abc import Callable

from msgspec.structs import replace

from sessionkit.agents.identity import current_context
from sessionkit.cli.options import repository_for
from sessionkit.cli.output import emit
from sessionkit.discipline.advice import (
    PUSH,
    PUSH_THE_WORK,
    Advice,
    advice_for,
    advice_for_an_agent,
    reviewing,
    state_before,
)
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.next_steps import goes_on_at_a_forge, hand_over, next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.steps import CLAIMING, Step
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import some_of
from sessionkit.hooks.routes import push_hook_warning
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
    """Print what a command has written, and the step that comes next."""
    policy, failures = workspace.policy, _failures_after_a_validation(workspace, written)
    warnings = (replace(problem, level="warning") for problem in failures)
    written = written._replace(warnings=(*written.warnings, *warnings))
    step = next_step(policy, written.stream, written.suggested, failures)
    state, advice = state_before(policy, step), _advice_for_the_caller(workspace, written.stream, step)
    if step.kind == "mend":
        state = f"{state}: {step.rule}"
    elif step.kind == "claim-edit":
        state = f"does not cover your own edit to {some_of(step.paths, 3)}"
    if lapse := push_hook_warning(workspace.repo):
        print(lapse, end="\n\n", file=sys.stderr)
    emit(
        args, written_data(written, policy, step), written_text(written, state, advice, headline, sys.stdout)
    )
    return 0


def _failures_after_a_validation(workspace: Workspace, written: Written) -> list[Problem]:
    """Return the commands that are known to be red, if the command has just accepted the work."""
    has_validated = written.session is not None and isinstance(written.session.handoff, Findings)
    if not has_validated or next_step(workspace.policy, written.stream).mode not in (None, "validation"):
        return []
    return known_to_fail(workspace.policy, written.stream, observations(workspace, written.stream))


def _advice_for_the_caller(workspace: Workspace, stream: Stream, step: Step) -> Advice:
    """Return the step in words for this agent or person, on this branch."""
    policy, branch = workspace.policy, workspace.branch
    usual = advice_for(policy, step)
    if how := hand_over(policy, stream, step, workspace.actor.context):
        return advice_for_an_agent(policy, step, how)
    if step.kind == "claim-edit":
        return usual._replace(text="Claim that, for its author to accept:")
    if isinstance(workspace, Visit) and step.kind == "merge":
        head = f"{workspace.remote}/{branch}" if workspace.remote else str(branch)
        return usual._replace(command=usual.command.plus("--head", head))
    if isinstance(workspace, Visit) and step.kind in CLAIMING:
        return usual._replace(text="Its author commits the fixes, and answers:")
    if not (branch and workspace.is_shared and workspace.takes_shortcuts):
        return usual
    # Others will fetch this branch, so a forge or `review` spares them some of the commands.
    is_on_a_forge = goes_on_at_a_forge(policy, stream)
    if is_on_a_forge and step.mode == "execution":
        return Advice(PUSH_THE_WORK, PUSH)
    if step.kind != "validate":
        return usual
    claims = position(stream).claims
    whom = " or ".join(claims.reviewers if claims else ()) or "a reviewer"
    if isinstance(workspace, Visit):
        return Advice(f"Ask {whom} to run:", reviewing(step, branch))
    if is_on_a_forge:
        return Advice(f"Push it, and ask {whom} to approve its pull request:", PUSH)
    return Advice(f"Push it, and ask {whom} to run:", reviewing(step, branch))


def already_done(args: argparse.Namespace) -> int:
    emit(
        args,
        {"verdict": "pass", "problems": []},
        "The last run of this command was cut short after its commit. It is done.",
    )
    return 0
