"""The order of a stream's lines, and which of them each role is given."""

from sessionkit.brief.visibility import in_order, lines_to_carry_on, visible_lines
from sessionkit.discipline.ledger import Note
from tests.discipline.records import NOON, Records


def notes_in(lines):
    return [line.text for line in lines if isinstance(line, Note)]


def test_links_outrank_a_clock_that_is_behind():
    records = Records()
    records.claim()
    opening = records.open("validation", at="2026-01-02T11:55:00Z")
    assert in_order(records.stream)[-1] == (NOON, opening)


def test_a_validator_sees_no_notes_but_their_own():
    records = Records()
    building = records.open("execution", skips=("exploration", "planning"))
    records.note(building, "decision", "The builder's")
    records.claim(session=building)
    ann, bob = records.open("validation", "ann"), records.open("validation", "bob")
    records.note(ann, "decision", "Ann's")
    records.note(bob, "decision", "Bob's")
    stream = records.stream
    assert notes_in(visible_lines(stream, "validation", stream.session(ann.session))) == ["Ann's"]
    assert notes_in(visible_lines(stream, "resolution", None)) == ["The builder's", "Ann's", "Bob's"]


def test_a_builder_carries_on_the_unfinished_sessions_since_the_last_plan():
    records = Records()
    records.plan()
    records.note(records.open("execution"), "decision", "Under the old plan")
    records.back("planning")
    records.plan()
    records.note(records.open("execution"), "decision", "Under the new plan")
    assert notes_in(lines_to_carry_on(records.stream, "execution", None)) == ["Under the new plan"]
