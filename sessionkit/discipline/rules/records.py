"""Rules about the records as files."""

from collections.abc import Iterator

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.integrity import PUT_BACK, RESTORE, breaks_in
from sessionkit.discipline.ledger import Line, Merge, Opening
from sessionkit.discipline.rules.registry import Found, rule


def breaks(facts: Facts, name: str) -> Iterator[Found]:
    reported = {rewrite.path for rewrite in facts.rewrites}
    for stream in (*facts.streams, *facts.landed):
        for each in breaks_in(stream):
            if each.rule == name and each.path not in reported:
                yield Found(each.message, PUT_BACK, RESTORE, each.path, stream)


@rule(
    "invalid-record",
    when="A record or the policy is not valid YAML, or fails its schema.",
    why="The gate cannot judge what it cannot read, and never passes by error.",
    cure="Correct the lines that the message names. `sessionkit restore` undoes damage to a sealed record.",
)
def invalid_record(facts: Facts) -> Iterator[Found]:
    for fault in facts.faults:
        yield Found(fault.message, fault.advice, fault.fix, fault.path, line=fault.line)
    for stream in (*facts.streams, *facts.landed):
        for fault in stream.faults:
            yield Found(fault.message, fault.advice, fault.fix, fault.path, stream, line=fault.line)
    yield from breaks(facts, "invalid-record")
    for stream in facts.streams:
        for path in {line.file for line in stream.lines if _is_hearsay(facts, line)}:
            message = f"{path} says that it came from a forge, and only the forge itself can say so."
            remove = Cure("git rm -q --", str(path)).then(
                Cure("git commit -qm", "chore: remove a record", "--", str(path))
            )
            yield Found(message, "Take it out:", remove, path, stream)


def _is_hearsay(facts: Facts, line: Line) -> bool:
    source = line.recorded_by or "" if isinstance(line, Opening) else ""
    is_from_a_forge = line.by.startswith("@") or "://" in source or isinstance(line, Merge)
    return is_from_a_forge and line.digest not in facts.forge.vouched


@rule(
    "rewritten-record",
    when="A record was edited or removed after another record, or the base, relied on it.",
    why="A review means something only while what was reviewed stays as it was. Formatting does not count.",
    cure="`sessionkit restore` puts it back. To say something new, write a new handoff or a correction note.",
)
def rewritten_record(facts: Facts) -> Iterator[Found]:
    for rewrite in facts.rewrites:
        how = "removed" if rewrite.removed else "edited"
        yield Found(
            f"{rewrite.path} was {how}, though {rewrite.relied_on_by}.",
            PUT_BACK,
            RESTORE.plus("--from", rewrite.source[:12]),
            rewrite.path,
        )
    yield from breaks(facts, "rewritten-record")


@rule(
    "lost-approval",
    level="warning",
    when="A forced push takes a validator's acceptance off the branch.",
    why="It is a commit like any other. Kept, it would hold for as long as the change is the same.",
    cure="`sessionkit restore --from COMMIT` brings it back. Pull before you rebase.",
)
def lost_approval(facts: Facts) -> Iterator[Found]:
    for review, source in facts.lost_approvals:
        message = f"This push drops the approval of {review.sealed.by}."
        yield Found(message, "To bring it back:", RESTORE.plus("--from", source[:12]))


@rule(
    "buried-change",
    level="warning",
    when="A commit whose subject says that it holds records also changes governed files.",
    why="`git commit --amend` after a claim does that. People and changelogs skip such commits.",
    cure="Give the commit a message that says what it changes. Records may share a commit with the work.",
)
def buried_change(facts: Facts) -> Iterator[Found]:
    for commit, path, is_last in facts.buried:
        message = f"{path} is changed in {commit[:7]}, whose message speaks only of records."
        if is_last:
            reword = Cure("git commit --amend --only -m", Phrase("what the commit changes"))
            yield Found(message, "Give it a message of its own:", reword, path)
        else:
            yield Found(message, "Why that matters:", Cure("sessionkit explain buried-change"), path)
