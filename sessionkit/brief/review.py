"""The page that `review` opens in the editor, and reading back what was typed into it."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.brief.handoffs import (
    handoff_lines,
    message_words,
    own_exchanges,
)
from sessionkit.brief.resume import last_looked_at
from sessionkit.brief.terms import HEADINGS, terms_of
from sessionkit.brief.visibility import conversation
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Claims, Disposition, Finding, Findings, Work
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.output.diff import FILE_HEADING, Row, diff_rows
from sessionkit.output.terminal import bullet, one_line, paragraphs, section
from sessionkit.store.codec import escaped_path
from sessionkit.store.hunks import spans
from sessionkit.work.workspace import Workspace

_GUIDE = """\
Type what you examined on the first line. Type a finding under the diff line that it is about.
With no finding this accepts, and with nothing typed it stops.
Begin with `nit:` what need not be fixed, `pivot:` what needs a new plan, and `question:` what you ask."""
_MARK = r"(fix|nit|pivot|question)\s*:"
_MARKED = re.compile(rf"(?is){_MARK}\s*(\S.*)")
_NAME = r"(?:\w+/)?[\w-]*\d"
_WITHDRAWAL = re.compile(rf"(?i)(?:- )?withdraw:?((?:\s+{_NAME}(?:,|\s+and)?)+)\.?")
_DISPOSITIONS: dict[str, Disposition] = {"nit": "accept", "pivot": "pivot", "fix": "fix", "": "fix"}


class Review(Struct):
    """What a reviewer typed."""

    examined: str = ""
    findings: list[Finding] = []
    withdraws: list[str] = []
    questions: list[Note] = []

    @property
    def is_a_verdict(self) -> bool:
        """Whoever asks a question, and has nothing to be fixed, has not made up their mind."""
        has_decided = bool(self.withdraws) or any(each.disposition != "accept" for each in self.findings)
        return has_decided or (not self.questions and bool(self.examined or self.findings))


def review_page(workspace: Workspace, stream: Stream, *, shows_all: bool) -> list[Row]:
    """After a first round a person is shown only what changed since, unless `shows_all` or nothing has."""
    me, at = workspace.actor.email, position(stream)
    is_person = workspace.actor.context is None
    looked = last_looked_at(workspace, stream) if is_person and not shows_all else None
    since = _diff(workspace, stream, looked) if looked else []
    exchanges = own_exchanges(workspace, stream) if is_person else []
    shown = {each.answer[1] for each in exchanges if each.answer}
    own = {each.words for each in exchanges}
    told = [
        replace(work, items=tuple(item for item in work.items if item not in shown))
        for work in dict.fromkeys([*stream.handoffs_of(Claims)[-1:], *at.works])
    ]
    blocks = [
        [
            one_line(f'Review of "{stream.header.title}", on {workspace.branch}, as {me}.'),
            *_GUIDE.splitlines(),
        ],
        *(
            section(HEADINGS[name], [item for item in items if item not in own])
            for name, items in terms_of(workspace, stream).items()
        ),
        *(handoff_lines(each, is_beside_the_diff=True) for each in told),
        section("Asked and answered:", map(message_words, conversation(stream) if is_person else ())),
        ["Your findings so far. Type under one to raise it again, or `withdraw F1` to take it back."]
        if exchanges
        else [],
    ]
    page = [Row(""), *_remarks(paragraphs(blocks))]
    for each in exchanges:
        path, line = each.finding.place or ("", None)
        page += _remarks(bullet(each.words), path, line if looked and not since else None)
    last = "The change:"
    if looked:
        last = (
            "Only this has changed since you looked. --all shows it all."
            if since
            else "Nothing has changed since you looked:"
        )
    return [*page, *_remarks(f"\n{last}"), *(since or _diff(workspace, stream, None))]


def page_text(page: Sequence[Row]) -> str:
    return "".join(f"{row.text}\n" for row in page)


def read_review(page: Sequence[Row], edited: str) -> Review:
    review, examined = Review(), []
    for place, typed in _insertions([row.text for row in page], edited):
        row, lines = page[place], []
        for line in typed.split("\n"):
            if row.text[:1] in "#" and (withdrawal := _WITHDRAWAL.fullmatch(line.strip())):
                review.withdraws += re.findall(_NAME, withdrawal[1])
            elif row.path is not None:
                lines.append(line)
            elif _MARKED.fullmatch(line.strip()):
                _add_comment(review, row, line.strip())
            elif not line.startswith("#"):
                examined.append(line.strip())
        for comment in _comments_in("\n".join(lines)):
            _add_comment(review, row, comment)
    review.examined = "\n".join(examined).strip()
    return review


def carried_over(old_page: str, edited: str, new_page: str) -> str:
    """What was typed into one page, in another: under the same line, or else under its file's heading."""
    old, new = old_page.split("\n")[:-1], new_page.split("\n")[:-1]
    old_files, new_files = _headings(old), _headings(new)
    typed_under: dict[int, list[str]] = {}
    for place, typed in _insertions(old, edited):
        in_file = [each for each, heading in enumerate(new_files) if heading == old_files[place]]
        same = [each for each in in_file if new[each] == old[place]]
        # What it was about has left the page, and the words must not pass for what was examined.
        if not same and not (in_file and old_files[place]):
            in_file, typed = [0], f"question: ({old[place].strip()}) {' '.join(typed.split())}"
        nearest = min(
            same,
            key=lambda each: abs(each - in_file[0] - place + old_files.index(old_files[place])),
            default=in_file[0],
        )
        typed_under.setdefault(nearest, []).append(typed)
    return "".join(
        f"{text}\n" for place, line in enumerate(new) for text in (line, *typed_under.get(place, ()))
    )


def _remarks(text: str, path: str | None = None, line: int | None = None) -> list[Row]:
    return [Row(f"# {each}".rstrip(), path, line) for each in text.split("\n")]


def _diff(workspace: Workspace, stream: Stream, looked: Work | None) -> list[Row]:
    change = workspace.change_of(stream)
    edits = [*workspace.edits(stream), *_ungoverned(workspace, change, stream, looked)]
    return diff_rows(change, edits, stream.changes_of(looked))


def _comments_in(typed: str) -> Iterator[str]:
    """A mark begins one. It ends with its paragraph, so that nothing to be fixed can hide in a nit."""
    for stretch in re.split(rf"(?i)\n(?=\s*(?:{_MARK[1:]})", typed):
        parts = (
            re.split(r"\n\s*\n", stretch.strip(), maxsplit=1)
            if _MARKED.fullmatch(stretch.strip())
            else [stretch]
        )
        yield from filter(None, map(str.strip, parts))


def _ungoverned(
    workspace: Workspace, change: Change, stream: Stream, looked: Work | None
) -> list[Fingerprint]:
    """They have no fingerprints, so one is shown whole if a commit has touched it since the last look."""
    files = {
        each.file for each in stream.handoffs_of(Findings) if looked and looked.digest in each.sealed.receives
    }
    later = takewhile(
        lambda commit: files.isdisjoint(edit.path for edit in commit.edits), reversed(change.commits)
    )
    touched = {edit.path for commit in later for edit in commit.edits}
    return [
        edit for path, edit in change.edits.items() if path in touched and not workspace.policy.governs(path)
    ]


def _add_comment(review: Review, row: Row, comment: str) -> None:
    marked = _MARKED.fullmatch(comment)
    mark, text = (marked[1].lower(), marked[2]) if marked else ("", comment)
    path = escaped_path(row.path) if row.path else None
    at = f"{path}:{row.line}" if row.line and path == row.path else None
    if mark == "question":
        review.questions.append(Note(kind="question", text=f"{at or path}: {text}" if path else text))
    else:
        evidence = AT_THAT_LINE if at else f"Seen in {path or 'the diff'}."
        review.findings.append(Finding(text, evidence, _DISPOSITIONS[mark], at=at))


def _insertions(page: Sequence[str], edited: str) -> Iterator[tuple[int, str]]:
    """Each stretch of typed text, with the place of the line that it is under.

    It is whatever the page did not hold, so it may begin with `-` or `#`. Spacing is the editor's affair.
    """
    lines = re.split(r"\r\n|\r|\n", edited)
    ours, theirs = ([place for place, line in enumerate(each) if line.strip()] for each in (page, lines))
    bare = [
        "".join("".join(line.split()) + "\n" for line in each if line.strip()).encode()
        for each in (page, lines)
    ]
    for removed, added in spans(*bare):
        if added.start == added.stop:
            continue
        typed = "\n".join(lines[theirs[added.start - 1] : theirs[added.stop - 2] + 1])
        # A line that was edited in place is what the edit is about. Lines that were only cut are not.
        is_edited = 0 < removed.stop - removed.start <= added.stop - added.start
        under = removed.start - 1 if is_edited else removed.start - 2
        place = ours[under] if under >= 0 else 0
        yield place, textwrap.dedent(typed.removeprefix(page[place]) if is_edited else typed).strip()


def _headings(lines: list[str]) -> list[str]:
    """For each line, the heading of the file that it is in. Above the diff there is none."""
    return list(
        accumulate(lines, lambda last, line: line if line.startswith(FILE_HEADING) else last, initial="")
    )[1:]
