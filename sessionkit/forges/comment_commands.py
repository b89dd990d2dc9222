"""This module reads the commands that people give in a pull request's comments, and decides which count.

    command                           who may give it                          what it does
    /sessionkit override REASON       an operator                              it needs no plan or review
    /sessionkit waive NAME REASON     an operator                              one check need not pass
    /sessionkit accept TEXT           the opener                               it is their Approve
    /sessionkit reviewed              someone other than that operator         an override has been looked at

A command stands on a line of its own, outside quotes and code, and its giver must have write access. The
first three hold for the content that the pull request had at that time. A comment that was edited counts for
nothing, since any writer can edit another's.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline.advice import COMMAND_WORD
from sessionkit.discipline.handoffs import is_a_login, is_listed
from sessionkit.discipline.ledger import ASIDE, Override, OverrideReview
from sessionkit.discipline.prose import is_placeholder
from sessionkit.discipline.stream import Stream
from sessionkit.forges.forge import Forge, IssueComment, Review
from sessionkit.forges.history import History
from sessionkit.forges.markup import plain_lines_starting
from sessionkit.forges.seen import Seen
from sessionkit.forges.transcripts import short_id
from sessionkit.forges.wording import person, screened

_VERBS = ("override", "waive", "accept", "reviewed")
_LONGEST_REASON = 1_000
_MOST_IN_A_COMMENT = 20
_QUOTATION_MARKS = "`\"'\u201c\u201d"


class Command(NamedTuple):
    """One line of a comment. `verb` is empty if it names no command, and `check` is what a waiver names."""

    comment: IssueComment
    verb: str
    text: str
    check: str = ""

    @property
    def by(self) -> str:
        return self.comment.by


def commands_in(comments: Iterable[IssueComment]) -> Iterator[Command]:
    """Yield every line that is meant as a command, oldest first, whether or not it counts."""
    for comment in comments:
        for line in plain_lines_starting(comment.text, COMMAND_WORD)[:_MOST_IN_A_COMMENT]:
            if words := re.fullmatch(rf"(?is){COMMAND_WORD}(?:\s+(\w*)[:,.]?\s*(.*))?", line):
                verb = (words[1] or "").lower()
                yield Command(
                    comment, verb if verb in _VERBS else "", screened(words[2] or "", _LONGEST_REASON)
                )


class CommentCommands:
    """The commands of one pull request that count, and the reasons why the others do not.

    `waivable` are the names of its checks. `is_held_up` says that committed records wait for an answer.
    """

    def __init__(self, history: History, seen: Seen, waivable: Sequence[str], *, is_held_up: bool) -> None:
        self._history, self._seen, self._waivable, self._is_held_up = history, seen, waivable, is_held_up
        self.accepts: list[Review] = []  # Of any content. `approvals` weighs them like other reviews.
        self.overrides: list[Command] = []  # With the waivers. They are of the present content.
        self._reasons: dict[tuple[str, str, str], str] = {}

        comments = history.forge.comments(history.pull.number) if history.policy.forge.reviews else []
        self._given = [self._with_its_check(command) for command in commands_in(comments)]
        for command in self._given:
            if command.verb != "reviewed":
                self._take(command)

    @property
    def are_any(self) -> bool:
        """Whether any comment holds a command, so that editing or deleting it could change the verdict."""
        return bool(self._given)

    @property
    def override(self) -> Command | None:
        """The newest override of the present content, or None."""
        return next((command for command in reversed(self.overrides) if command.verb == "override"), None)

    @property
    def remarks(self) -> list[str]:
        """A sentence for each command that does not count, unless its giver has given it anew since."""
        return [
            f"The {verb or 'command'} by {person(by)} does not count: {reason}."
            for (by, verb, _), reason in self._reasons.items()
        ]

    def as_review(self, command: Command) -> Review:
        """Return the command as an approval of what the pull request held when it was given."""
        return self._history.forge.as_review(self._history.pull, command.comment, command.text)

    def reviews_of_overrides(self, streams: Sequence[Stream]) -> dict[str, list[OverrideReview]]:
        """Return the ledger lines for each `reviewed` that counts, by the stream's folder. Call it once."""
        forge = self._history.forge
        lines: dict[str, list[OverrideReview]] = {stream.folder: [] for stream in streams}
        for command in self._given:
            if command.verb != "reviewed":
                continue
            reason = _reason_against_anyone(forge, command)
            if not reason:
                reason = "nobody else has given an override in an earlier comment"
                for stream in streams:
                    if new_lines := _reviews_by(command, stream):
                        lines[stream.folder] += new_lines
                        reason = None
            self._note(command, reason)
        return lines

    def _take(self, command: Command) -> None:
        reason = self._reason_against(command)
        self._note(command, reason)
        if reason:
            return
        if command.verb == "accept":
            self.accepts.append(self.as_review(command))
        else:
            same = command.verb, command.check
            self.overrides = [other for other in self.overrides if (other.verb, other.check) != same]
            self.overrides.append(command)

    def _note(self, command: Command, reason: str | None) -> None:
        # A command that was mistyped is dealt with once its giver has tried again.
        self._reasons.pop((command.by, "", ""), None)
        self._reasons.pop((command.by, command.verb, ""), None)
        self._reasons.pop((command.by, command.verb, command.check), None)
        if reason:
            self._reasons[command.by, command.verb, command.check] = reason

    def _reason_against(self, command: Command) -> str | None:
        pull = self._history.pull
        if not command.verb:
            return "the commands are override, waive, accept and reviewed"
        if pull.merged_at and command.comment.at > pull.merged_at:
            return "it came after the merge"
        if reason := _reason_against_anyone(self._history.forge, command):
            return reason
        if command.verb != "accept":
            return self._reason_against_an_override(command)
        if not is_listed(command.by, (pull.author,)):
            return "it is for whoever opened the pull request. Anyone else approves in the usual way"
        return None

    def _reason_against_an_override(self, command: Command) -> str | None:
        operators = self._history.policy.operators
        if "*" not in operators and not self._history.forge.is_among(command.by, operators):
            return f"the policy does not list {person(command.by)} among its operators"
        if command.verb == "waive" and not command.check:
            return f"it must begin with the name of a check, which is one of: {', '.join(self._waivable)}"
        if is_placeholder(command.text) or command.text.strip("<>. ").lower() == "reason":
            return "it gives no reason. Write a new comment, with the reason on the same line"
        if self._is_held_up:
            return "findings or questions that are committed on the branch have to be answered first"
        review = self.as_review(command)
        if reason := self._seen.reason_to_repeat(review):
            return reason
        if not self._seen.is_this_content(review):
            return "the change was edited after it. Write it again, in a new comment"
        return None

    def _with_its_check(self, command: Command) -> Command:
        """Return a waiver with the name of its check taken from its text. That name may hold spaces."""
        if command.verb == "waive":
            marks = f"[{_QUOTATION_MARKS}]?"
            for name in sorted(self._waivable, key=len, reverse=True):
                if words := re.fullmatch(
                    rf"(?is){marks}{re.escape(name)}{marks}[:,]?(?:\s+(.*))?", command.text
                ):
                    return command._replace(check=name, text=words[1] or "")
        return command


def override_line(command: Command, stream: Stream, *, covers: str | None) -> Override:
    """Return the ledger line of an override or a waiver. The claims that it `covers` need no review."""
    is_a_waiver = command.verb == "waive"
    return Override(
        id=short_id(stream.name, str(command.comment.id), command.verb, command.check),
        session=ASIDE,
        at=command.comment.at,
        by=person(command.by),
        stream=stream.name,
        reason=command.text,
        risks=(f"The check {command.check} may be red." if is_a_waiver else "It merges without a review.",),
        collapses=("planning:validation",) if covers else (),
        waives=(command.check,) if is_a_waiver else (),
        covers=covers,
    )


def late_reviews(forge: Forge, number: int, stream: Stream) -> list[OverrideReview]:
    """Return the lines that a recorded stream lacks, for each `reviewed` on its merged pull request."""
    recorded = {line.id for line in stream.lines_of(OverrideReview)}
    lines = []
    for command in commands_in(forge.comments(number)):
        if command.verb == "reviewed" and not _reason_against_anyone(forge, command):
            lines += [line for line in _reviews_by(command, stream) if line.id not in recorded]
    return list({line.id: line for line in lines}.values())


def _reviews_by(command: Command, stream: Stream) -> list[OverrideReview]:
    """Return a line for each of the stream's overrides that someone else gave in an earlier comment."""
    return [
        OverrideReview(
            id=short_id(override.digest, str(command.comment.id)),
            session=ASIDE,
            at=command.comment.at,
            by=person(command.by),
            override=override.digest,
            text=command.text or None,
        )
        for override in stream.overrides
        if is_a_login(override.by)
        and override.at <= command.comment.at
        and not is_listed(command.by, (override.by,))
    ]


def _reason_against_anyone(forge: Forge, command: Command) -> str | None:
    if not command.comment.is_a_person:
        return "it is a bot's, or its user was deleted"
    if not forge.may_write(command.by):
        return "they may not write to the repository"
    if forge.was_edited(command.comment):
        return "its comment was edited. Write it again, in a new comment"
    return None
