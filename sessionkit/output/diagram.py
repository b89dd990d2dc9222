"""A stream as a Mermaid flowchart: its handoffs and turns, joined by their links."""

import re

from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.ledger import Refusal, Reversion, Turn
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.output.terminal import one_line

_MOST_STEPS = 30
_LONGEST_LABEL = 40


def diagram(policy: Policy, stream: Stream) -> str:
    """Only for a stream whose records are whole."""
    labels = {each.digest: _of_handoff(policy, stream, each) for each in stream.handoffs}
    labels |= {line.digest: (_of_turn(policy, line), line.by) for line in stream.lines_of(Turn)}
    steps = sorted(labels, key=stream.history.rank)[-_MOST_STEPS:]
    ids = {step: f"s{number}" for number, step in enumerate(steps)}
    lines = [f"{ids[step]}[{_label(*labels[step])}]" for step in steps]
    for step in steps:
        before = stream.history.newest(other for other in steps if stream.history.follows(step, other))
        lines += [f"{ids[other]} --> {ids[step]}" for other in before]
    is_finished = next_step(policy, stream).mode is None
    lines.append(f"now([{_label(*_now(policy, stream))}])")
    lines += [f"{ids[step]} {'-->' if is_finished else '-.->'} now" for step in stream.history.newest(steps)]
    return "\n  ".join(("flowchart LR", *lines))


def _of_handoff(policy: Policy, stream: Stream, handoff: Handoff) -> tuple[str, ...]:
    opening = stream.session_of(handoff).opening
    aside = "fan-in" if opening.fan_in else opening.lens
    title = policy.word_for(handoff.mode) + (f" ({aside})" if aside else "")
    outcome: str = handoff.kind
    if isinstance(handoff, Findings):
        found = [finding.disposition for finding in handoff.findings]
        outcome = ", ".join(f"{found.count(each)} {each}" for each in sorted(set(found))) or "nothing found"
    return title, handoff.sealed.by, outcome


def _of_turn(policy: Policy, line: Turn) -> str:
    if isinstance(line, Reversion):
        return f"back to {policy.word_for(line.to)}"
    return "handoff refused" if isinstance(line, Refusal) else "dropped"


def _now(policy: Policy, stream: Stream) -> tuple[str, ...]:
    at, mode = position(stream), next_step(policy, stream).mode
    if mode:
        return (f"next: {policy.word_for(mode)}",)
    if at.reviews:
        return ("finished",)
    return "finished", "by override" if override_of(stream, at.claims) else "validation skipped"


def _label(*lines: str) -> str:
    """Mermaid reads `#35;` as a character, so nothing in a label can end it or become HTML."""
    cut = (line if len(line) <= _LONGEST_LABEL else f"{line[:_LONGEST_LABEL]}…" for line in lines)
    safe = (re.sub(r"[^a-zA-Z0-9 ,()]", lambda found: f"#{ord(found[0])};", one_line(line)) for line in cut)
    return f'"{"<br>".join(safe)}"'
