"""These rules are about the records as files: that they can be read, and stay as they were written."""

from collections.abc import Iterator

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.integrity import PUT_BACK, RESTORE, breaks_in
from sessionkit.discipline.ledger import Line, Merge, Opening
from sessionkit.discipline.rules.registry import Breach, rule

# This is how much of a commit's id is printed. In a command it has to be unambiguous.
_DIGITS_IN_A_MESSAGE = 7
_DIGITS_IN_A_COMMAND = 12


@rule(
    "invalid-record",
    when="A record or the policy is not valid YAML, or fails its schema.",
    why="The gate cannot judge what it cannot read, and never passes by error.",
    cure="Correct the lines that the message names. `sessionkit restore` undoes damage to a sealed record.",
)
def invalid_record(facts: Facts) -> Iterator[Breach]:
    for fault in facts.faults:
        yield Breach(fault.message, fault.advice, fault.fix, fault.path, line=fault.line)
    for stream in (*facts.streams, *facts.landed):
        for fault in stream.faults:
            yield Breach(fault.message, fault.advice, fault.fix, fault.path, stream, line=fault.line)
    yield from broken_records(facts, "invalid-record")
    for stream in facts.streams:
        for path in dict.fromkeys(line.file for line in stream.lines if _poses_as_the_forge(facts, line)):
            message = f"{path} says that it came from a forge, and only the forge itself can say so."
            yield Breach(message, "Take it out:", removing(str(path), "chore: remove a record"), path, stream)


@rule(
    "rewritten-record",
    when="A record was edited or removed after another record, or the base, relied on it.",
    why="A review means something only while what was reviewed stays as it was. Formatting does not count.",
    cure="`sessionkit restore` puts it back. To say something new, write a new handoff or a correction note.",
)
def rewritten_record(facts: Facts) -> Iterator[Breach]:
    for rewrite in facts.rewrites:
        how = "removed" if rewrite.removed else "edited"
        message = f"{rewrite.path} was {how}, though {rewrite.relied_on_by}."
        yield Breach(message, PUT_BACK, _restoring_from(rewrite.source), rewrite.path)
    yield from broken_records(facts, "rewritten-record")


@rule(
    "lost-approval",
    level="warning",
    when="A forced push takes a validator's acceptance off the branch.",
    why="It is a commit like any other. Kept, it would hold for as long as the change is the same.",
    cure="`sessionkit restore --from COMMIT` brings it back. Pull before you rebase.",
)
def lost_approval(facts: Facts) -> Iterator[Breach]:
    for review, source in facts.lost_approvals:
        message = f"This push drops the approval of {review.sealed.by}."
        yield Breach(message, "To bring it back:", _restoring_from(source))


@rule(
    "buried-change",
    level="warning",
    when="A commit whose subject says that it holds records also changes governed files.",
    why="`git commit --amend` after a claim does that. People and changelogs skip such commits.",
    cure="Give the commit a message that says what it changes. Records may share a commit with the work.",
)
def buried_change(facts: Facts) -> Iterator[Breach]:
    for commit, path, is_last in facts.edits_in_record_commits:
        message = (
            f"{path} is changed in {commit[:_DIGITS_IN_A_MESSAGE]}, whose message speaks only of records."
        )
        if is_last:
            reword = Cure("git commit --amend --only -m", Phrase("what the commit changes"))
            yield Breach(message, "Give it a message of its own:", reword, path)
        else:
            yield Breach(message, "Why that matters:", Cure("sessionkit explain buried-change"), path)


def broken_records(facts: Facts, rule_name: str) -> Iterator[Breach]:
    """Yield the places where a stream's records do not fit together, if they fall under this rule."""
    reported = {rewrite.path for rewrite in facts.rewrites}
    for stream in (*facts.streams, *facts.landed):
        for broken in breaks_in(stream):
            if broken.rule == rule_name and broken.path not in reported:
                yield Breach(broken.message, PUT_BACK, RESTORE, broken.path, stream)


def removing(path: str, subject: str) -> Cure:
    """Return the commands that delete a record, and commit only that under this subject."""
    return Cure("git rm -q --", path).then(Cure("git commit -qm", subject, "--", path))


def _poses_as_the_forge(facts: Facts, line: Line) -> bool:
    names_a_pull_request = isinstance(line, Opening) and "://" in (line.recorded_by or "")
    is_by_a_login = line.by.startswith("@")
    looks_like_the_forges = is_by_a_login or names_a_pull_request or isinstance(line, Merge)
    return looks_like_the_forges and line.digest not in facts.forge.vouched


def _restoring_from(commit: str) -> Cure:
    return RESTORE.plus("--from", commit[:_DIGITS_IN_A_COMMAND])
