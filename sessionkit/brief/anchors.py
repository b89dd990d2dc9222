"""Which findings are about a line, after it has been fixed, moved and squashed."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from sessionkit.brief.handoffs import Exchange, exchanges_in
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.handoffs import Finding, Work
from sessionkit.discipline.stream import Stream
from sessionkit.git.repository import Repository
from sessionkit.store.hunks import lines_of, spans


def findings_at(
    repo: Repository, causes: Sequence[tuple[Stream, str]], path: str, line: int
) -> list[tuple[Stream, Exchange]]:
    """`causes` are the streams behind the line, newest first, each with the file's name at its time."""
    text = Path(repo.file(path)).read_bytes().replace(b"\r\n", b"\n")
    found: list[tuple[Stream, Exchange]] = []
    for stream, name in causes:
        rounds: dict[tuple[str, ...], list[Exchange]] = {}
        for exchange in exchanges_in(stream):
            rounds.setdefault(exchange.review.sealed.receives, []).append(exchange)
        is_explained = stream is not causes[0][0]  # Only the newest of them wrote the line as it is.
        for received, exchanges in reversed(rounds.items()):
            seen = _reviewed_text(repo, stream, received, name)
            hunks = None if seen is None else list(spans(seen, text))
            places = [
                (each, _lines_now(each.finding, name, hunks if _is_of(each.finding, seen) else None, text))
                for each in exchanges
            ]
            here = [each for each, lines in places if lines and line in lines]
            if not is_explained and any(line in range(added.start, added.stop) for _, added in hunks or ()):
                here, is_explained = here or _likeliest(places, line), True
            found += [(stream, each) for each in here]
    return found


def _reviewed_text(repo: Repository, stream: Stream, received: tuple[str, ...], path: str) -> bytes | None:
    """None where a squash or a rebase has left its blob behind."""
    works = (work for work in stream.handoffs_of(Work) if work.digest in received)
    version = next((each.new for work in works for each in stream.changes_of(work) if each.path == path), "")
    try:
        text = repo.content(object_id(version)) if is_regular_file(version) else None
    except SessionkitError:  # A partial clone, offline.
        return None
    return text and text.replace(b"\r\n", b"\n")


def _is_of(finding: Finding, seen: bytes | None) -> bool:
    """A comment on a forge may have been made on another version than the one that was approved."""
    if not (finding.place and finding.quote and seen):
        return True
    line = b"".join(lines_of(seen)[finding.place[1] - 1 : finding.place[1]])
    return line.decode(errors="replace").strip().startswith(finding.quote)


def _lines_now(
    finding: Finding, path: str, hunks: list[tuple[slice, slice]] | None, text: bytes
) -> range | None:
    """What has become of the finding's line. None for one that is at no line of this file."""
    if finding.place is None or finding.place[0] != path:
        return None
    number, lines = finding.place[1], [each.decode(errors="replace").strip() for each in lines_of(text)]
    if hunks is None:
        return _most_alike(finding, lines, range(1, len(lines) + 1), number) or range(number, number + 1)
    for removed, added in hunks:
        if removed.start <= number < removed.stop:
            region = range(added.start, max(added.stop, added.start + 1))
            is_rewritten = removed.stop - removed.start > 1  # Then other findings may be in this hunk too.
            return (is_rewritten and _most_alike(finding, lines, region, added.start)) or region
    shifts = (added.stop - removed.stop for removed, added in reversed(hunks) if removed.stop <= number)
    number += next(shifts, 0)
    return range(number, number + 1)


def _most_alike(finding: Finding, lines: list[str], among: range, near: int) -> range | None:
    texts = dict.fromkeys(lines[among.start - 1 : among.stop - 1])
    best = get_close_matches(finding.quote or "", texts, 1) if finding.quote else []
    places = [place for place in among if best and lines[place - 1 : place] == best]
    nearest = min(places, key=lambda place: abs(place - near), default=None)
    return range(nearest, nearest + 1) if nearest else None


def _likeliest(places: list[tuple[Exchange, range | None]], line: int) -> list[Exchange]:
    """For a line that was written in answer to these findings, and that none of them is at."""
    acted_on = [(each, lines) for each, lines in places if each.answer and each.answer[1].changed]
    near = sorted(
        (pair for pair in acted_on if pair[1]), key=lambda pair: _distance(pair[1] or range(0), line)
    )
    unplaced = [each for each, _ in acted_on if not each.finding.at]
    return [each for each, _ in near[:1]] + unplaced or [each for each, _ in acted_on if len(acted_on) == 1]


def _distance(lines: range, line: int) -> int:
    return min(abs(lines[0] - line), abs(lines[-1] - line))
