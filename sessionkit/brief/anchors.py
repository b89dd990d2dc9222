"""Finds the review findings that are about a line, after the file has been fixed, moved and squashed.

A finding names a line of the version that was reviewed. A diff from that version to today's carries it along:

    reviewed                          today
                                      1 import time
    1 def cap():   <- "Why sixty?"    2 def cap():       An untouched line shifts, so this is at line 2.
    2   return 60  <- "Too low."      3   limit = 90     A replaced line becomes all that replaced it,
                                      4   return limit   so this is at lines 3 and 4.

A squash or a rebase may have left no copy of the reviewed version. The finding then goes to the line that is
most like the one that it quotes. A line that was added in answer to a review, and that no finding leads to,
gets the nearest finding that was acted on.
"""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from sessionkit.brief.tracing import Trace
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.handoffs import Finding, Work
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.output.exchanges import Exchange, exchanges_in
from sessionkit.store.hunks import lines_of, spans


class _Placed(NamedTuple):
    exchange: Exchange
    lines: range | None  # Where its finding is today. It is None for one at no line of this file.


def findings_at(
    repo: Repository, traces: Sequence[Trace], path: str, line: int
) -> list[tuple[Stream, Exchange]]:
    """Return the findings at a line of the work tree, newest first, each with its stream.

    `traces` are the streams behind the line, newest first.
    """
    text = _with_plain_newlines(Path(repo.file(path)).read_bytes())
    return [
        (trace.stream, exchange)
        for trace in traces
        # Only the newest of them wrote the line as it is.
        for exchange in _exchanges_at(repo, trace, text, line, wrote_the_line=trace is traces[0])
    ]


def lines_now(finding: Finding, reviewed: bytes | None, text: bytes) -> range:
    """Return the numbers of the lines in today's text that a finding's line has become.

    The finding must be at a line. `reviewed` is the text that was reviewed, or None if that is lost.
    """
    assert finding.place
    _, number = finding.place
    lines = _stripped_lines(text)
    if reviewed is None or not _was_made_on(finding, reviewed):
        return _most_like_the_quote(finding, lines, range(1, len(lines) + 1), near=number) or _line(number)
    shift = 0
    for removed, added in spans(reviewed, text):
        if removed.stop <= number:
            shift = added.stop - removed.stop
        elif removed.start <= number:
            replacement = range(added.start, added.stop) or _line(added.start)
            if removed.stop - removed.start == 1:
                return replacement
            # Several lines were rewritten together, and other findings may be about the rest of them.
            return _most_like_the_quote(finding, lines, replacement, near=added.start) or replacement
    return _line(number + shift)


def _exchanges_at(
    repo: Repository, trace: Trace, text: bytes, line: int, *, wrote_the_line: bool
) -> Iterator[Exchange]:
    """Yield one stream's findings at the line, from its last round of review to its first."""
    rounds: dict[tuple[str, ...], list[Exchange]] = {}  # By the digests of the work that was reviewed.
    for exchange in exchanges_in(trace.stream):
        rounds.setdefault(exchange.review.sealed.receives, []).append(exchange)

    may_be_an_answer = wrote_the_line
    for digests, exchanges in reversed(rounds.items()):
        reviewed = _reviewed_text(repo, trace, digests)
        placed = [_placed(exchange, trace.path, reviewed, text) for exchange in exchanges]
        at_the_line = [exchange for exchange, lines in placed if lines and line in lines]
        if may_be_an_answer and reviewed is not None and _was_added(line, reviewed, text):
            may_be_an_answer = False  # It answers this round, and so no earlier one.
            at_the_line = at_the_line or _likeliest_answered(placed, line)
        yield from at_the_line


def _reviewed_text(repo: Repository, trace: Trace, digests: tuple[str, ...]) -> bytes | None:
    """Return the file as the work with these digests left it, or None if this clone has no such blob."""
    stream = trace.stream
    works = [work for work in stream.handoffs_of(Work) if work.digest in digests]
    versions = [edit.new for work in works for edit in stream.changes_of(work) if edit.path == trace.path]
    if not versions or not is_regular_file(versions[0]):
        return None
    try:
        content = repo.content(object_id(versions[0]))
    except SessionkitError:  # This is a partial clone, offline.
        return None
    return None if content is None else _with_plain_newlines(content)


def _placed(exchange: Exchange, path: str, reviewed: bytes | None, text: bytes) -> _Placed:
    place = exchange.finding.place
    is_in_this_file = place is not None and place[0] == path
    return _Placed(exchange, lines_now(exchange.finding, reviewed, text) if is_in_this_file else None)


def _was_made_on(finding: Finding, reviewed: bytes) -> bool:
    """Return whether the finding's quote fits. A comment on a forge may be older than what was approved."""
    if not (finding.place and finding.quote and reviewed):
        return True
    lines, number = _stripped_lines(reviewed), finding.place[1]
    return 1 <= number <= len(lines) and lines[number - 1].startswith(finding.quote)


def _was_added(line: int, reviewed: bytes, text: bytes) -> bool:
    return any(added.start <= line < added.stop for _, added in spans(reviewed, text))


def _most_like_the_quote(finding: Finding, lines: list[str], numbers: range, near: int) -> range | None:
    """Return the line among these that is most like the finding's quote, or None if none is much like it."""
    candidates = {number: lines[number - 1] for number in numbers if number <= len(lines)}
    best = get_close_matches(finding.quote, set(candidates.values()), n=1) if finding.quote else []
    if not best:
        return None
    equally_good = (number for number, text in candidates.items() if text == best[0])
    return _line(min(equally_good, key=lambda number: abs(number - near)))


def _likeliest_answered(placed: list[_Placed], line: int) -> list[Exchange]:
    """Return the findings that a new line most likely answers, when none of them is at it.

    Of those that led to a change, they are the nearest in this file and all that name no line. Failing that,
    it is the only one, wherever it is.
    """
    acted_on = [item for item in placed if item.exchange.led_to_a_change]
    in_this_file = [(_distance(lines, line), exchange) for exchange, lines in acted_on if lines]
    likeliest = [exchange for exchange, _ in acted_on if not exchange.finding.at]
    if in_this_file:
        _, nearest = min(in_this_file, key=lambda pair: pair[0])
        likeliest.insert(0, nearest)
    if not likeliest and len(acted_on) == 1:
        return [acted_on[0].exchange]
    return likeliest


def _distance(lines: range, line: int) -> int:
    return min(abs(lines[0] - line), abs(lines[-1] - line))


def _line(number: int) -> range:
    return range(number, number + 1)


def _stripped_lines(text: bytes) -> list[str]:
    return [line.decode(errors="replace").strip() for line in lines_of(text)]


def _with_plain_newlines(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")
