"""What a command that wrote records says afterwards."""

from typing import Any, TextIO

from sessionkit.discipline.advice import Advice, advice_for, state_before
from sessionkit.discipline.freshness import manual_checks
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.terminal import paint, visible
from sessionkit.output.verdict import problem_data, problems_text
from sessionkit.work.changeset import Written
from sessionkit.work.claims import uncommitted
from sessionkit.work.workspace import Workspace


def written_text(written: Written, state: str, advice: Advice, headline: str, stream: TextIO) -> str:
    """Return the headline, any warnings, and then where the stream stands and what to type."""
    onward = visible(f"{written.stream.name} {state}. {advice.text}")
    if advice.command:
        onward += "\n" + paint(f"  {visible(str(advice.command))}", "bold", stream)
    warnings = problems_text(written.warnings, stream)
    return f"{visible(headline)}\n\n{warnings}\n\n{onward}" if warnings else f"{visible(headline)}\n{onward}"


def validated(written: Written, found: int) -> str:
    """The headline of a validation that has `found` so many new things."""
    review = written.session.handoff if written.session else None
    assert isinstance(review, Findings)
    said = (
        [f"Withdrew {', '.join(name.rpartition('/')[2] for name in review.withdraws)}."]
        if review.withdraws
        else []
    )
    said += [f"Recorded {count(found, 'finding') if found > 1 else 'the finding'}."] if found else []
    said += [] if review.objects else ["Accepted."]
    confirmed = (each for each in manual_checks(written.stream) if each.name in (review.confirmed or ()))
    return " ".join(said) + "".join(f"\nYou confirmed {check.name}: {check.manual}" for check in confirmed)


def unclaimed_edits(workspace: Workspace, stream: Stream) -> str:
    """For a validator who may have tried, and approved, their own version of a file."""
    is_here = workspace.branch == workspace.repo.branch()
    paths = [path for path in uncommitted(workspace) if path in claimed(stream)] if is_here else []
    said = f"\nYour uncommitted edit to {some_of(paths, 3)} is no part of what you validated."
    return said if paths else ""


def written_data(written: Written, policy: Policy, step: Step | None = None) -> dict[str, Any]:
    """Return the JSON of a command that wrote records. Without a `step`, the records decide the next one."""
    step = step or next_step(policy, written.stream)
    session = written.session
    return {
        "verdict": "pass",
        "problems": [problem_data(problem) for problem in written.warnings],
        "stream": written.stream.name,
        "session": session.id if session else None,
        "mode": session.mode if session else None,
        "files": list(written.files),
        "next": {
            "mode": step.mode,
            "text": f"The stream {state_before(policy, step)}.",
            "command": str(advice_for(policy, step).command),
        },
    }
