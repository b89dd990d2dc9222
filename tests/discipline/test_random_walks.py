"""Three clones take lawful steps and exchange records at random."""

import random

import pytest
from msgspec.structs import replace

from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Answer, Findings, Work
from sessionkit.discipline.ledger import Refusal
from sessionkit.discipline.modes import ORDER
from tests.discipline.records import Records, edit, errors, finding

ANSWERS = {"answers": (Answer("Which errors are retried?", "Timeouts and 503."),)}


def onward(records, chance, dispositions=()):
    """Take the step that the stream is waiting for."""
    at = records.at
    says = ANSWERS if at.refusals else {}
    change = edit(new=str(chance.random()))
    if at.unmerged:
        records.fan_in()
    elif at.next == "exploration":
        records.explore(says=says)
    elif at.next == "planning":
        records.plan(says=says)
    elif at.next == "execution":
        records.claim(change, says={**says, "items": records.answers()})
    elif at.next == "resolution":
        records.resolve(change, says=says)
    else:
        found = [finding(disposition, f"F{number}") for number, disposition in enumerate(dispositions, 1)]
        records.validate(*found, says=says, by=chance.choice(["first", "second"]))


def step(records, chance):
    at, roll = records.at, chance.random()
    received = at.received_by(at.next) if at.next and not at.unmerged else ()
    earlier = ORDER[: ORDER.index(at.next or "resolution")]
    if roll < 0.07 and received:
        records.refuse(chance.choice(received))
    elif roll < 0.12 and earlier:
        records.back(chance.choice(earlier))
    elif roll < 0.25 and at.claims and at.next in (None, "validation") and not (at.unmerged or at.refusals):
        records.claim(edit(new=str(roll)))
    else:
        onward(records, chance, chance.choices(["fix", "accept", "pivot"], [6, 3, 1], k=chance.randrange(3)))


def walk(seed):
    chance, first = random.Random(seed), Records(f"walk-{seed}")
    first.explore()
    first.plan()
    first.claim()
    clones = [first, first.fork(), first.fork()]
    for _ in range(14):
        clone = chance.choice(clones)
        if chance.random() < 0.6:
            clone.merge(*clones)
        step(clone, chance)
    return first.merge(*clones), chance


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("seeds", [range(start, start + 20) for start in range(0, 80, 20)], ids=str)
def test_lawful_walks(seeds):
    for seed in seeds:
        records, chance = walk(seed)
        assert errors(records, purpose=None) == set(), seed
        assert_order_is_irrelevant(records, chance)
        for _ in range(12):
            assert_no_fix_is_lost(records)
            if not records.at.is_finished:
                onward(records, chance)
        assert (records.at.is_finished, errors(records)) == (True, set()), seed


def assert_order_is_irrelevant(records, chance):
    stream = records.stream
    shuffled = {
        name: tuple(chance.sample(getattr(stream, name), len(getattr(stream, name))))
        for name in ("handoffs", "contracts", "lines")
    }
    assert position(replace(stream, **shuffled)) == records.at


def assert_no_fix_is_lost(records):
    stream, at = records.stream, records.at
    refused = {line.handoff for line in stream.lines_of(Refusal)}
    refused |= {part for digest in refused for part in stream.handoff(digest).sealed.merges}
    answered = {item.finding for work in stream.handoffs_of(Work) for item in work.items}
    owed = {
        findings.reference(raised)
        for findings in stream.handoffs_of(Findings)
        for raised in findings.findings
        if raised.disposition == "fix" and findings.digest not in refused and not raised.source
    } - answered
    assert owed <= {fix.reference for fix in at.fixes}
    assert not (owed and at.is_finished)
