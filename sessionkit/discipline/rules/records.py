"""Rules about the records as files."""

from collections.abc import Iterator

from sessionkit.discipline.facts import Facts
from sessionkit.discipline.integrity import PUT_BACK, RESTORE, breaks_in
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
