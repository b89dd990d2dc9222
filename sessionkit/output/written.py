"""Words what a command says after it has written records, as text and as JSON."""

from typing import Any, TextIO

from sessionkit.discipline.advice import Advice, advice_for, state_before
from sessionkit.discipline.handoffs import Findings
from sessionkit.discipline.lenses import manual_checks
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.steps import Step
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.terminal import paint, visible
from sessionkit.output.verdict import problem_data, problems_text
from sessionkit.work.changeset import Written
from sessionkit.work.claims import uncommitted_governed_paths
from sessionkit.work.workspace import Workspace

_PATHS_NAMED = 3


def written_text(written: Written, state: str, advice: Advice, headline: str, stream: TextIO) -> str:
    """Return the headline, any warnings, and then where the stream stands and what to type.

    `state` follows the stream's name in a sentence. `stream` is where the text will be printed.
    """
    what_next = visible(f"{written.stream.name} {state}. {advice.text}")
    if advice.command:
        what_next += "\n" + paint(f"  {visible(str(advice.command))}", "bold", stream)
    if warnings := problems_text(written.warnings, stream):
        return f"{visible(headline)}\n\n{warnings}\n\n{what_next}"
    return f"{visible(headline)}\n{what_next}"


def validation_headline(written: Written, found: int) -> str:
    """Return the headline for a validation that was just written, with `found` new findings.

    It says what was withdrawn, recorded or accepted, and has a line for each manual check that it confirmed.
    """
    review = written.session.handoff if written.session else None
    assert isinstance(review, Findings)
    sentences = []
    if review.withdraws:
        bare_ids = (reference.rpartition("/")[2] for reference in review.withdraws)
        sentences.append(f"Withdrew {', '.join(bare_ids)}.")
    if found:
        sentences.append("Recorded the finding." if found == 1 else f"Recorded {count(found, 'finding')}.")
    if not review.has_objections:
        sentences.append("Accepted.")
    confirmations = [
        f"You confirmed {check.name}: {check.manual}"
        for check in manual_checks(written.stream)
        if check.name in (review.confirmed or ())
    ]
    return "\n".join([" ".join(sentences), *confirmations])


def uncommitted_edit_warning(workspace: Workspace, stream: Stream) -> str:
    """Return a warning, after a newline, if the validator has uncommitted edits to claimed files.

    They may have tried, and approved, their own version. Without such edits the text is empty.
    """
    is_checked_out = workspace.branch == workspace.repo.branch()
    if not is_checked_out:
        return ""
    paths = [path for path in uncommitted_governed_paths(workspace) if path in claimed(stream)]
    if not paths:
        return ""
    return f"\nYour uncommitted edit to {some_of(paths, _PATHS_NAMED)} is no part of what you validated."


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
