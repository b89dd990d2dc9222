"""Builds the page that `review` opens in the editor, and reads back what was typed into it.

Read it all, and ran an upload.      At the top, text says what was examined.
# Review of "Retry uploads" ...      The page's own remarks begin with `#`.
diff --git a/up.py b/up.py
+    for attempt in count():
It has no cap.                       Under a line of the diff, text is a finding at that line.
nit: A name would help.              A mark makes it a nit, a pivot or a question instead.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.brief.earlier_rounds import last_looked_at
from sessionkit.brief.handoffs import handoff_lines, message_words, own_exchanges
from sessionkit.brief.insertions import insertions
from sessionkit.brief.terms import HEADINGS, terms_of
from sessionkit.brief.visibility import conversation
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Claims, Disposition, Finding, Findings, Work
from sessionkit.discipline.ledger import Note
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.output.diff import FILE_HEADING, Row, diff_rows
from sessionkit.output.exchanges import Exchange
from sessionkit.output.terminal import bullet, one_line, paragraphs, section
from sessionkit.store.codec import escaped_path
from sessionkit.work.workspace import Workspace

_GUIDE = """\
Type what you examined on the first line. Type a finding under the diff line that it is about.
With no finding this accepts, and with nothing typed it stops.
Begin with `nit:` what need not be fixed, `pivot:` what needs a new plan, and `question:` what you ask."""
_OWN_FINDINGS = "Your findings so far. Type under one to raise it again, or `withdraw F1` to take it back."

_LOOK_AGAIN = "LOOK AGAIN: the change is no longer what you read. Once you have, delete this line."

_BULLET = r"(?:[-*+•>]|\d+[.)]|\[.?\])"
# A mark may be an item of a list, be bold or commented out, have a scope, or end in a dash.
_MARK = rf"(?:(?:{_BULLET}|#+)[ \t]*)*[*_`\[]*(?P<mark>fix|nit|pivot|question|ok)(?:\([^)\n]*\))?"
_MARK += r"(?:[*_`!]*[ \t]*(?:[:\uff1a]|[-\u2013\u2014](?=\s))[*_`]*|\]:?)"
_MARKED = re.compile(rf"(?is){_MARK}\s*(?P<text>\S.*)")
_BEFORE_A_MARK = re.compile(rf"(?i)\n(?=[ \t]*{_MARK.replace('?P<mark>', '?:')})")
_SAYS_WHAT_WAS_DONE = (
    r"(?i)\W*(\d+\W+)?(i |i've |also )*((re-?)?(read|ran|checked|tested|tried|reviewed)|look(ed|s)|verified"
    r"|examined|built|saw|compared|confirmed|went|lgtm)\b"
)
_OBJECTS = (
    r"(?i)\b(fix|pivot|question|fixme|todo|bug|blocker|issue|problem)\s*:|\b(but|please|should|must)\b|\?$"
)
_MAY_OBJECT = (
    rf"(?i)^({_BULLET}|fix\b)|\b(needs?|can|could|never|not|\w+n't|fails?|broken|breaks|wrong|missing"
    r"|crash\w*|leaks?|bug)\b"
)
_BLANK_LINE = re.compile(r"\n\s*\n")
_END_OF_A_REMARK = re.compile(rf"\n\s*\n|\n(?={_BULLET} )")
_FINDING_NAME = r"(?:\w+/)?[\w-]*\d"
_WITHDRAWAL = re.compile(rf"(?i)(?:- )?withdraw:?(?P<names>(?:\s+{_FINDING_NAME}(?:,|\s+and)?)+)\.?")
_DISPOSITIONS: dict[str, Disposition] = {"fix": "fix", "nit": "accept", "pivot": "pivot"}


class Review(Struct):
    """What a reviewer typed."""

    examined: str = ""
    findings: list[Finding] = []
    withdraws: list[str] = []
    questions: list[Note] = []
    doubts: list[str] = []  # The lines above the diff that may be findings, and have no mark.
    must_look_again: bool = False

    @property
    def objects(self) -> bool:
        return any(finding.disposition != "accept" for finding in self.findings)

    @property
    def is_a_verdict(self) -> bool:
        """Whether to record a validation. One who asks a question, and objects to nothing, is undecided."""
        if self.withdraws or self.objects:
            return True
        return not self.questions and bool(self.examined or self.findings)


def review_page(workspace: Workspace, stream: Stream, *, shows_all: bool) -> list[Row]:
    """Return the page: an empty first line, remarks on the claims, the reviewer's own findings, and the diff.

    After a first round a person is shown only what has changed since, unless `shows_all` or nothing has.
    """
    is_person = workspace.actor.context is None
    last_look = last_looked_at(workspace, stream) if is_person and not shows_all else None
    diff_since = _diff(workspace, stream, last_look) if last_look else []
    exchanges = own_exchanges(workspace, stream) if is_person else []
    is_unchanged = last_look is not None and not diff_since

    page = [Row(""), *_remarks(_introduction(workspace, stream, exchanges, is_person))]
    for exchange in exchanges:
        path, line = exchange.finding.place or ("", None)
        # A finding's line number holds only while the change is the one that it was made on.
        page += _remarks(bullet(exchange.words), path, line if is_unchanged else None)
    if diff_since:
        return [
            *page,
            *_remarks("\nOnly this has changed since you looked. --all shows it all."),
            *diff_since,
        ]
    heading = "Nothing has changed since you looked:" if is_unchanged else "The change:"
    return [*page, *_remarks(f"\n{heading}"), *_diff(workspace, stream, None)]


def page_text(page: Sequence[Row]) -> str:
    return "".join(f"{row.text}\n" for row in page)


def read_review(page: Sequence[Row], edited: str) -> Review:
    """Return what the reviewer typed into the page, given the text that their editor saved."""
    review, examined = Review(must_look_again=_LOOK_AGAIN in edited), []
    for under, typed in insertions([row.text for row in page], edited.replace(_LOOK_AGAIN, "")):
        row = page[under]
        if not row.text or row.text.startswith("#"):
            typed = "\n".join(_take_withdrawals(review, typed.split("\n")))
        for comment in _comments_in(typed):
            marked = _MARKED.fullmatch(comment)
            if marked and marked["mark"].lower() == "ok":
                examined.append(marked["text"])
            elif marked or row.path is not None:
                _add_comment(review, row, comment)
            else:
                lines = [line.strip() for line in comment.split("\n")]
                examined += [line for line in lines if not line.startswith("#")]
                review.doubts += [line for line in lines if _may_be_a_finding(line, is_at_the_top=under == 0)]
    review.examined = "\n".join(examined).strip()
    return review


def carried_over(old_page: str, edited: str, new_page: str) -> str:
    """Return the new page, with all that was typed into the old one.

    Each text goes under the same line, or else under its file's heading. If its file has left the page too,
    it goes to the top as a question, so that it cannot pass for what was examined. If the diff has changed, a
    line that must be deleted keeps the old words from accepting the new edit.
    """
    old, new = old_page.removesuffix("\n").split("\n"), new_page.removesuffix("\n").split("\n")
    typed_under: dict[int, list[str]] = {}
    has_another_diff = old_page.partition(FILE_HEADING)[2] != new_page.partition(FILE_HEADING)[2]
    for old_index, typed in insertions(old, edited.replace(_LOOK_AGAIN, "")):
        new_index = _same_place(old, old_index, new)
        if new_index is None:
            new_index, typed = 0, f"question: ({old[old_index].strip()}) {' '.join(typed.split())}"
        typed_under.setdefault(new_index, []).append(typed)
    lines = [_LOOK_AGAIN] if has_another_diff or _LOOK_AGAIN in edited else []
    for index, line in enumerate(new):
        lines += [line, *typed_under.get(index, ())]
    return "".join(f"{line}\n" for line in lines)


# Building the page.


def _introduction(workspace: Workspace, stream: Stream, exchanges: list[Exchange], is_person: bool) -> str:
    """Return the remarks above the reviewer's own findings, without anything that those show."""
    title = f'Review of "{stream.header.title}", on {workspace.branch}, as {workspace.actor.email}.'
    blocks = [[one_line(title), *_GUIDE.splitlines()]]
    shown_below = {exchange.words for exchange in exchanges}
    for key, items in terms_of(workspace, stream).items():
        blocks.append(section(HEADINGS[key], [item for item in items if item not in shown_below]))
    answers_below = {exchange.answer.item for exchange in exchanges if exchange.answer}
    for work in _works_to_show(stream):
        other_answers = tuple(item for item in work.items if item not in answers_below)
        blocks.append(handoff_lines(replace(work, items=other_answers), is_beside_the_diff=True))
    if is_person:
        blocks.append(section("Asked and answered:", map(message_words, conversation(stream))))
    if exchanges:
        blocks.append([_OWN_FINDINGS])
    return paragraphs(blocks)


def _works_to_show(stream: Stream) -> list[Work]:
    """Return the standing work, after the newest claims. Remediation alone says only what was fixed."""
    claims = stream.handoffs_of(Claims)
    works: list[Work] = [claims[-1]] if claims else []
    return works + [work for work in position(stream).works if work not in works]


def _remarks(text: str, path: str | None = None, line: int | None = None) -> list[Row]:
    return [Row(f"# {remark}".rstrip(), path, line) for remark in text.split("\n")]


def _diff(workspace: Workspace, stream: Stream, last_look: Work | None) -> list[Row]:
    change = workspace.change_of(stream)
    edits = [*workspace.edits(stream), *_ungoverned_edits(workspace, change, stream, last_look)]
    return diff_rows(change, edits, stream.changes_of(last_look))


def _ungoverned_edits(
    workspace: Workspace, change: Change, stream: Stream, last_look: Work | None
) -> list[Fingerprint]:
    """Return the edits to ungoverned files that a commit has touched since the last look was recorded.

    Claims hold no fingerprints of those, so each is shown whole.
    """
    reviews = stream.handoffs_of(Findings)
    review_files = {
        review.file for review in reviews if last_look and last_look.digest in review.sealed.receives
    }
    touched: set[str] = set()
    for commit in reversed(change.commits):
        paths = {edit.path for edit in commit.edits}
        if paths & review_files:
            break
        touched |= paths
    governs = workspace.policy.governs
    return [edit for path, edit in change.edits.items() if path in touched and not governs(path)]


# Reading it back.


def _take_withdrawals(review: Review, lines: list[str]) -> list[str]:
    """Add to the review what lines such as `withdraw F1, F2` withdraw, and return the other lines."""
    others = []
    for line in lines:
        if withdrawal := _WITHDRAWAL.fullmatch(line.strip()):
            review.withdraws += re.findall(_FINDING_NAME, withdrawal["names"])
        else:
            others.append(line)
    return others


def _may_be_a_finding(line: str, *, is_at_the_top: bool) -> bool:
    """Return whether a line with no mark, above the diff, may say something other than what was examined."""
    if line.startswith("#"):
        return re.search(r"(?i)^#\W*fix\b", line) is not None
    if re.search(_OBJECTS, line):
        return True
    if not line or re.match(_SAYS_WHAT_WAS_DONE, line):
        return False
    return not is_at_the_top or re.search(_MAY_OBJECT, line) is not None


def _comments_in(typed: str) -> Iterator[str]:
    """Yield the separate comments in what was typed under one line.

    A mark begins a comment. That ends with its paragraph or its item of a list, so that nothing to be fixed
    can hide in a nit.
    """
    for piece in map(str.strip, _BEFORE_A_MARK.split(typed)):
        comments = [piece]
        if marked := _MARKED.fullmatch(piece):
            is_a_remark = marked["mark"].lower() in ("nit", "ok")
            first, *rest = (_END_OF_A_REMARK if is_a_remark else _BLANK_LINE).split(
                marked["text"], maxsplit=1
            )
            comments = [f"{marked['mark']}: {first}", *rest]
        yield from (comment.strip() for comment in comments if comment.strip())


def _add_comment(review: Review, row: Row, comment: str) -> None:
    marked = _MARKED.fullmatch(comment)
    mark, text = (marked["mark"].lower(), marked["text"]) if marked else ("fix", comment)
    path = escaped_path(row.path) if row.path else None
    # A path that has to be escaped cannot be looked up later, so it gets no line.
    place = f"{path}:{row.line}" if row.line and path == row.path else None
    if mark == "question":
        review.questions.append(Note(kind="question", text=f"{place or path}: {text}" if path else text))
    else:
        evidence = AT_THAT_LINE if place else f"Seen in {path or 'the diff'}."
        review.findings.append(Finding(text, evidence, _DISPOSITIONS[mark], at=place))


def _same_place(old: list[str], old_index: int, new: list[str]) -> int | None:
    """Return the index in the new page of an old page's line, or else of its file's heading, or else None.

    Among equal lines it is the one whose distance from the heading has changed least.
    """
    old_headings = _heading_of_each_line(old)
    heading = old_headings[old_index]
    in_that_file = [index for index, other in enumerate(_heading_of_each_line(new)) if other == heading]
    equal_lines = [index for index in in_that_file if new[index] == old[old_index]]
    if not equal_lines:
        return in_that_file[0] if heading and in_that_file else None
    expected = in_that_file[0] + old_index - old_headings.index(heading)
    return min(equal_lines, key=lambda index: abs(index - expected))


def _heading_of_each_line(lines: list[str]) -> list[str]:
    """Return, for each line, the heading of the file that it is in. Above the diff that is empty."""
    headings, heading = [], ""
    for line in lines:
        if line.startswith(FILE_HEADING):
            heading = line
        headings.append(heading)
    return headings
