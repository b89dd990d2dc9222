"""What a command that wrote records says afterwards."""

from typing import Any, TextIO

from sessionkit.discipline.next_steps import NextStep, next_step
from sessionkit.discipline.policy import Policy
from sessionkit.output.terminal import paint, visible
from sessionkit.output.verdict import problem_data, problems_text
from sessionkit.work.changeset import Written


def written_text(written: Written, policy: Policy, headline: str, stream: TextIO) -> str:
    step = next_step(policy, written.stream)
    onward = (
        visible(f"{written.stream.name} {step.state}. {step.advice}")
        + "\n"
        + paint(f"  {visible(str(step.command))}", "bold", stream)
    )
    warnings = problems_text(written.warnings, stream)
    return f"{visible(headline)}\n\n{warnings}\n\n{onward}" if warnings else f"{visible(headline)}\n{onward}"


def written_data(written: Written, policy: Policy) -> dict[str, Any]:
    session = written.session
    return {
        "verdict": "pass",
        "problems": [problem_data(problem) for problem in written.warnings],
        "stream": written.stream.name,
        "session": session.id if session else None,
        "mode": session.mode if session else None,
        "files": list(written.files),
        "next": _step_data(next_step(policy, written.stream)),
    }


def _step_data(step: NextStep) -> dict[str, Any]:
    return {"mode": step.mode, "text": f"The stream {step.state}.", "command": str(step.command)}
