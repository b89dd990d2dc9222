"""This module holds what the commands that write records have in common.

It makes a workspace and a request from the parsed arguments, runs a command's work under the write lock, and
prints what was written, with the step that comes next.
"""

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
    branch_review_command,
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

_MOST_PATHS_NAMED = 3


def workspace_for(args: argparse.Namespace) -> Workspace:
    """Return a new workspace for this command, which has read nothing yet."""
    repo = repository_for(args)
    if "context" not in args:  # Asking uses up the ticket that an agent's hook left, so the answer is kept.
        args.context = current_context(repo)
    return Workspace(
        repo,
        args.context,
        stream=getattr(args, "stream", None),
        command=args.command_line,
        commits=not getattr(args, "no_commit", False),
    )


def request_from(args: argparse.Namespace, policy: Policy) -> Request:
    """Return the flags that open a session, as a request."""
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
    """Return the mode that a typed word means under this policy. Raises SessionkitError if it means none."""
    if mode := policy.mode_called(word):
        return mode
    raise SessionkitError(f"{word} is not a mode. They are: {', '.join(map(policy.word_for, MODES))}.")


def write_and_report(
    args: argparse.Namespace,
    write: Callable[[Workspace], Written],
    headline: str | Callable[[Workspace, Written], str],
    draft: bytes = b"",
) -> int:
    """Call `write` with a new, locked workspace. Print the headline and what comes next, and return 0.

    `draft` is the typed handoff that is being sealed, by which a repeat of the command is recognised.
    """
    workspace = workspace_for(args)
    workspace.draft = draft
    try:
        with locked(workspace):
            written = write(workspace)
    except AlreadyDone:
        return report_already_done(args)
    text = headline if isinstance(headline, str) else headline(workspace, written)
    if args.no_commit and written.files:
        text += " The records are staged, and not committed."
    return report_written(args, workspace, written, text)


def report_written(args: argparse.Namespace, workspace: Workspace, written: Written, headline: str) -> int:
    """Print what a command has written, and the step that comes next. Return the exit status 0."""
    policy = workspace.policy
    failures = _failures_after_an_acceptance(workspace, written)
    as_warnings = [replace(problem, level="warning") for problem in failures]
    written = written._replace(warnings=(*written.warnings, *as_warnings))
    step = next_step(policy, written.stream, written.suggested, failures)
    advice = _advice_for_the_caller(workspace, written.stream, step)
    if warning := push_hook_warning(workspace.repo):
        print(warning, end="\n\n", file=sys.stderr)
    text = written_text(written, _state_of_the_stream(policy, step), advice, headline, sys.stdout)
    emit(args, written_data(written, policy, step), text)
    return 0


def report_already_done(args: argparse.Namespace) -> int:
    """Say that an earlier run of the command has done its job, and return the exit status 0."""
    text = "The last run of this command was cut short after its commit. It is done."
    emit(args, {"verdict": "pass", "problems": []}, text)
    return 0


def _failures_after_an_acceptance(workspace: Workspace, written: Written) -> list[Problem]:
    """Return the problems of commands that are known to be red, if the work has just been accepted."""
    has_validated = written.session is not None and isinstance(written.session.handoff, Findings)
    if not has_validated or next_step(workspace.policy, written.stream).mode not in (None, "validation"):
        return []
    return known_to_fail(workspace.policy, written.stream, observations(workspace, written.stream))


def _state_of_the_stream(policy: Policy, step: Step) -> str:
    """Return the words that follow the stream's name, to say where it stands before this step."""
    if step.kind == "claim-edit":
        return f"does not cover your own edit to {some_of(step.paths, _MOST_PATHS_NAMED)}"
    state = state_before(policy, step)
    return f"{state}: {step.rule}" if step.kind == "mend" else state


def _advice_for_the_caller(workspace: Workspace, stream: Stream, step: Step) -> Advice:
    """Return the step in words for this agent or person, on this branch."""
    policy, branch = workspace.policy, workspace.branch
    if how := hand_over(policy, stream, step, workspace.actor.context):
        return advice_for_an_agent(policy, step, how)
    usual = advice_for(policy, step)
    if step.kind == "claim-edit":
        return usual._replace(text="Claim that, for its author to accept:")
    if isinstance(workspace, Visit) and step.kind == "merge":
        head = f"{workspace.remote}/{branch}" if workspace.remote else str(branch)
        return usual._replace(command=usual.command.plus("--head", head))
    if isinstance(workspace, Visit) and step.kind in CLAIMING:
        return usual._replace(text="Its author commits the fixes, and answers:")
    if branch and workspace.is_shared and workspace.is_run_by_a_person:
        return _shortcut_on_a_shared_branch(workspace, branch, stream, step) or usual
    return usual


def _shortcut_on_a_shared_branch(
    workspace: Workspace, branch: str, stream: Stream, step: Step
) -> Advice | None:
    """Return advice to use a forge or `review`, which take fewer commands, or None if neither helps."""
    is_on_a_forge = goes_on_at_a_forge(workspace.policy, stream)
    if is_on_a_forge and step.mode == "execution":
        return Advice(PUSH_THE_WORK, PUSH)
    if step.kind != "validate":
        return None
    claims = position(stream).claims
    whom = " or ".join(claims.reviewers) if claims and claims.reviewers else "a reviewer"
    if isinstance(workspace, Visit):
        return Advice(f"Ask {whom} to run:", branch_review_command(step, branch))
    if is_on_a_forge:
        return Advice(f"Push it, and ask {whom} to approve its pull request:", PUSH)
    return Advice(f"Push it, and ask {whom} to run:", branch_review_command(step, branch))
