"""Draws a stream as a Mermaid flowchart, for the job summary.

Each handoff, refusal, reversion and drop is a box, with an arrow from the records that it directly follows.
A last, rounded box says where the stream stands now.
"""

import re
from collections import Counter

from sessionkit.discipline.fold import override_of, position
from sessionkit.discipline.handoffs import Findings, Handoff
from sessionkit.discipline.ledger import Refusal, Reversion, Turn
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.output.terminal import one_line

_MOST_BOXES = 30
_LONGEST_LINE = 40
_UNSAFE_IN_A_LABEL = re.compile(r"[^a-zA-Z0-9 ,()]")


def diagram(policy: Policy, stream: Stream) -> str:
    """Return the Mermaid source for the newest records of a stream, whose records must be whole."""
    history = stream.history
    labels = {handoff.digest: _handoff_label(policy, stream, handoff) for handoff in stream.handoffs}
    labels |= {turn.digest: _label(_turn_words(policy, turn), turn.by) for turn in stream.lines_of(Turn)}
    digests = sorted(labels, key=history.rank)[-_MOST_BOXES:]
    box_of = {digest: f"s{number}" for number, digest in enumerate(digests)}

    lines = [f"{box_of[digest]}[{labels[digest]}]" for digest in digests]
    for digest in digests:
        earlier = (other for other in digests if history.follows(digest, other))
        lines += [f"{box_of[other]} --> {box_of[digest]}" for other in history.newest(earlier)]

    next_mode = next_step(policy, stream).mode
    arrow = "-.->" if next_mode else "-->"
    lines.append(f"now([{_present_label(policy, stream, next_mode)}])")
    lines += [f"{box_of[digest]} {arrow} now" for digest in history.newest(digests)]
    return "\n  ".join(("flowchart LR", *lines))


def _handoff_label(policy: Policy, stream: Stream, handoff: Handoff) -> str:
    opening = stream.session_of(handoff).opening
    title = policy.word_for(handoff.mode)
    if opening.fan_in:
        title += " (fan-in)"
    elif opening.lens:
        title += f" ({opening.lens})"
    outcome = _tally(handoff) if isinstance(handoff, Findings) else handoff.kind
    return _label(title, handoff.sealed.by, outcome)


def _tally(review: Findings) -> str:
    """Return how many findings there are of each disposition, such as "1 accept, 2 fix"."""
    totals = Counter(finding.disposition for finding in review.findings)
    if not totals:
        return "nothing found"
    return ", ".join(f"{total} {disposition}" for disposition, total in sorted(totals.items()))


def _turn_words(policy: Policy, turn: Turn) -> str:
    if isinstance(turn, Reversion):
        return f"back to {policy.word_for(turn.to)}"
    return "handoff refused" if isinstance(turn, Refusal) else "dropped"


def _present_label(policy: Policy, stream: Stream, next_mode: Mode | None) -> str:
    if next_mode:
        return _label(f"next: {policy.word_for(next_mode)}")
    standing = position(stream)
    if standing.reviews:
        return _label("finished")
    return _label("finished", "by override" if override_of(stream, standing.claims) else "validation skipped")


def _label(*lines: str) -> str:
    return f'"{"<br>".join(map(_escaped, lines))}"'


def _escaped(line: str) -> str:
    """Return a line that can neither end its label nor become HTML. Mermaid reads `#35;` as a character."""
    if len(line) > _LONGEST_LINE:
        line = f"{line[:_LONGEST_LINE]}…"
    return _UNSAFE_IN_A_LABEL.sub(lambda match: f"#{ord(match[0])};", one_line(line))
