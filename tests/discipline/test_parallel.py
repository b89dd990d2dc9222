"""Laws 4 and 6, and the findings that must outlive both."""

import pytest
from msgspec.structs import replace

from sessionkit.discipline.handoffs import Answer, Item, Lens
from sessionkit.discipline.next_steps import next_step
from tests.discipline.records import POLICY, Records, edit, errors, finding, policy, problems

ANSWERS = {"answers": (Answer("Which errors are retried?", "Timeouts and 503."),)}


def side_by_side(*each_found):
    records = Records()
    records.plan()
    records.claim()
    clones = [records.fork() for _ in each_found]
    for number, (clone, found) in enumerate(zip(clones, each_found, strict=True)):
        clone.validate(*found, by=f"validator{number}", lens=f"lens{number}")
    return records.merge(*clones)


def test_validators_who_all_found_nothing_need_no_fan_in():
    assert errors(side_by_side([], [finding("accept")])) == set()


def test_an_approval_does_not_outrun_a_fix():
    records = side_by_side([finding()], [])
    assert errors(records) == {"missing-fan-in", "unanswered-finding", "unfinished-stream"}
    hasty = records.fork()
    hasty.resolve()
    assert errors(hasty, purpose="push") == {"missing-fan-in"}
    records.fan_in()
    records.resolve()
    records.validate()
    assert errors(records) == set()


@pytest.mark.parametrize(
    ("how", "change"),
    [
        ("loses", lambda found: []),
        ("softens", lambda found: [replace(found[0], disposition="accept")]),
        ("rewords", lambda found: [replace(found[0], what="A matter of taste.")]),
        ("does not keep", lambda found: [replace(found[0], by="builder@example.com")]),
    ],
)
def test_a_fan_in_keeps_each_finding_as_it_was(how, change):
    records = side_by_side([finding()], [])
    records.fan_in(findings=change)
    [problem] = problems(records, purpose=None)
    assert (problem.rule, how in problem.message) == ("missing-fan-in", True)
    assert len(records.at.fixes) == 1


def test_a_fan_in_cannot_leave_a_validator_out():
    records = side_by_side([finding()], [], [])
    records.fan_in(*(review for review in records.at.reviews if not review.has_objections))
    assert errors(records, purpose=None) == {"missing-fan-in"}


def test_a_fan_in_is_no_way_round_a_reversion():
    records = side_by_side([], [])
    reviews = records.at.reviews
    records.back("planning")
    records.fan_in(*reviews)
    assert "missing-fan-in" in errors(records)


def test_two_people_who_both_ran_the_fan_in_need_no_third():
    records = side_by_side([finding()], [finding()])
    other = records.fork()
    records.fan_in()
    other.fan_in()
    assert (records.merge(other).at.unmerged, len(records.at.fixes)) == ((), 2)


@pytest.mark.parametrize(
    ("step", "following"), [("explore", "plan"), ("plan", "claim"), ("claim", "validate")]
)
def test_parallel_handoffs_are_merged_before_the_next_mode(step, following):
    records = Records()
    if step == "claim":
        records.plan()
    other = records.fork()
    getattr(records, step)()
    getattr(other, step)(by="second")
    hasty = records.merge(other).fork()
    records.fan_in()
    for clone in (records, hasty):
        getattr(clone, following)()
    assert errors(hasty, purpose=None) == {"missing-fan-in"}
    assert errors(records, purpose=None) == set()


@pytest.mark.parametrize("in_plan", [True, False])
@pytest.mark.parametrize(("path", "held"), [("src/auth/login.py", True), ("src/app.py", False)])
def test_a_lens_holds_the_merge_for_its_paths(in_plan, path, held):
    lenses = (Lens("security", ("src/auth/**",)),)
    rules = POLICY if in_plan else policy(lenses=lenses)
    records = Records()
    records.plan(says={"lenses": lenses if in_plan else ()})
    records.claim(edit(path))
    records.validate()
    assert errors(records, policy=rules) == ({"unfinished-stream"} if held else set())
    assert (next_step(rules, records.stream).lenses == ("security",)) == held
    records.validate(lens="Security", by="second")
    assert errors(records, policy=rules) == set()


@pytest.mark.parametrize(("found", "expected"), [((), set()), ((finding(),), {"unanswered-finding"})])
def test_findings_on_replaced_claims_approve_nothing_and_their_fixes_stay(found, expected):
    builder = Records()
    builder.claim()
    validator = builder.fork()
    validator.validate(*found)
    builder.claim(edit(new="c"))
    assert errors(builder.merge(validator), purpose="push") == set()
    assert errors(builder) == {"unfinished-stream", *expected}


def test_a_remediation_answers_every_fix():
    records = Records()
    records.claim()
    records.validate(finding(), finding(id="F2"))
    partial = records.fork()
    partial.resolve(items=partial.answers()[:1])
    records.resolve(
        items=tuple(Item(item.finding, not_changed="It is intended.") for item in records.answers())
    )
    records.validate()
    assert "unanswered-finding" in errors(partial)
    assert errors(records) == set()


def test_two_findings_cannot_share_an_id():
    records = Records()
    records.claim()
    records.validate(finding(), finding())
    assert errors(records) == {"invalid-record"}


def test_dropping_a_stream_does_not_answer_its_findings():
    dropped = Records("dropped")
    dropped.claim()
    dropped.validate(finding())
    owed = dropped.answers()
    dropped.drop()
    for items, expected in (((), {"unanswered-finding"}), (owed, set())):
        fresh = Records("fresh")
        fresh.claim(says={"items": items})
        fresh.validate()
        assert errors(dropped, fresh) == expected


def test_a_refused_handoff_returns_to_its_mode_and_is_replaced_with_answers():
    records = Records()
    records.refuse(records.plan())
    assert records.at.next == "planning"
    going_on, silent = records.fork(), records.fork()
    going_on.claim()
    silent.plan()
    records.plan(says=ANSWERS)
    assert errors(going_on, purpose=None) == errors(silent, purpose=None) == {"refused-handoff"}
    assert (errors(records, purpose=None), records.at.next) == (set(), "execution")


def test_an_approval_does_not_outrun_a_refusal():
    records = Records()
    claims = records.claim()
    other = records.fork()
    other.validate()
    records.refuse(claims)
    assert errors(records.merge(other)) == {"refused-handoff", "unfinished-stream"}


@pytest.mark.parametrize(("by", "following"), [("validator", None), ("friend", "resolution")])
def test_only_its_author_can_take_back_a_refused_finding(by, following):
    records = Records()
    records.claim()
    records.refuse(records.validate(finding()))
    records.validate(by=by, says=ANSWERS)
    assert (records.at.next, errors(records, purpose=None)) == (following, set())


def test_a_finding_that_its_author_took_back_does_not_live_on_in_the_fan_in():
    records = side_by_side([finding()], [finding()])
    records.refuse(records.fan_in())
    records.validate(by="validator0", says=ANSWERS)
    assert [fix.handoff.sealed.by for fix in records.at.fixes] == ["validator1@example.com"]
    assert errors(records, purpose=None) == set()
