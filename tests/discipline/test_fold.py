"""Where a stream stands after each kind of record. Each test is one small history."""

import pytest
from msgspec.structs import replace

from sessionkit.discipline.fold import has_finished, on_top, override_of, position, position_at, under_way
from sessionkit.discipline.handoffs import Answer
from sessionkit.discipline.ledger import Ending, Schedule
from sessionkit.discipline.schedules import Timing, timing_of
from tests.discipline.records import SMALL, Records, edit, finding


def claimed_work():
    records = Records()
    records.plan()
    records.claim()
    return records


def test_the_example_that_opens_the_module():
    records = Records()

    def stands():
        return records.at.standing, records.at.next

    assert stands() == ((), "exploration")
    synthesis = records.explore()
    assert stands() == ((synthesis,), "planning")
    plan = records.plan()
    assert stands() == ((synthesis, plan), "execution")
    claims = records.claim()
    assert stands() == ((synthesis, plan, claims), "validation")
    objection = records.validate(finding())
    assert stands() == ((synthesis, plan, claims, objection), "resolution")
    remediation = records.resolve()
    assert stands() == ((synthesis, plan, remediation), "validation")
    acceptance = records.validate()
    assert stands() == ((synthesis, plan, remediation, acceptance), None)
    assert records.at.is_finished
    records.back("planning")
    assert stands() == ((synthesis, plan, remediation, acceptance), "planning")
    assert records.at.plan is None
    new_plan = records.plan()
    assert stands() == ((synthesis, new_plan), "execution")


@pytest.mark.parametrize(
    ("dispositions", "following"),
    [([], None), (["accept"], None), (["accept", "fix"], "resolution"), (["fix", "pivot"], "planning")],
)
def test_the_gravest_finding_decides(dispositions, following):
    records = claimed_work()
    records.validate(*(finding(disposition, f"F{number}") for number, disposition in enumerate(dispositions)))
    assert records.at.next == following


def test_a_new_plan_opens_on_the_pivot_and_closes_it():
    records = claimed_work()
    review = records.validate(finding("pivot"))
    assert records.at.received_by("planning") == (review,)
    records.plan()
    assert (records.at.pivots, records.at.claims, records.at.next) == ((), None, "execution")


def test_a_fix_outlives_the_claims_that_it_was_found_on():
    anns = claimed_work()
    bobs = anns.fork()
    anns.validate(finding(), by="ann")
    bobs.claim(edit(new="c"))
    bobs.validate(by="bob")
    assert bobs.at.is_finished
    together = bobs.merge(anns).at
    assert (together.next, [fix.finder for fix in together.fixes]) == ("resolution", ["ann@example.com"])


@pytest.mark.parametrize(("by", "following"), [("ann", None), ("bob", "resolution")])
def test_only_its_finder_withdraws_a_finding(by, following):
    records = claimed_work()
    review = records.validate(finding(), by="ann")
    records.validate(by=by, says={"withdraws": (review.reference(finding()),)})
    assert records.at.next == following


def test_handoffs_that_did_not_see_each_other_both_stand_until_a_fan_in():
    records = Records()
    other = records.fork()
    both = {records.explore().digest, other.explore().digest}
    assert {handoff.digest for handoff in records.merge(other).at.unmerged} == both
    merged = records.fan_in()
    assert (records.at.standing, records.at.unmerged) == ((merged,), ())


def test_validators_who_took_turns_need_no_fan_in():
    records = claimed_work()
    records.validate(by="ann")
    in_turn = records.fork()
    in_turn.validate(finding(), by="bob")
    assert (len(in_turn.at.reviews), in_turn.at.unmerged) == (2, ())


def test_claims_that_did_not_see_the_new_plan_do_not_stand():
    planner = Records()
    planner.plan()
    builder = planner.fork()
    builder.claim()
    planner.back("planning")
    new_plan = planner.plan()
    together = planner.merge(builder).at
    assert (together.standing, together.next) == ((new_plan,), "execution")


def test_a_refusal_returns_the_stream_until_the_handoff_is_replaced():
    records = Records()
    refusal = records.refuse(records.plan())
    assert (records.at.next, records.at.refusals) == ("planning", (refusal,))
    records.plan(says={"answers": (Answer(refusal.questions[0], "Timeouts."),)})
    assert (records.at.next, records.at.refusals) == ("execution", ())


def test_of_two_reversions_the_one_that_goes_further_back_holds():
    records = claimed_work()
    other = records.fork()
    records.back("execution")
    further = other.back("exploration")
    assert (records.merge(other).at.next, records.at.reversion) == ("exploration", further)


def test_a_skip_holds_for_whoever_resumes_the_work():
    records = Records()
    records.log(Ending(), records.open("execution", **SMALL))
    assert records.at.next == "execution"


def test_a_dropped_stream_has_no_next_mode_and_is_not_finished():
    records = claimed_work()
    records.drop()
    assert (records.at.next, records.at.is_finished, under_way([records.stream])) == (None, False, [])


def test_an_override_stands_in_for_the_validation_of_one_change():
    records = claimed_work()
    override = records.override("execution:validation", covers=records.at.claims.digest)
    assert records.at.is_finished
    assert override_of(records.stream, records.claim(text="The same edit, in other words.")) == override
    assert override_of(records.stream, records.claim(edit(new="c"))) is None
    assert records.at.next == "validation"


@pytest.mark.parametrize(("findings", "following"), [([], "validation"), ([finding()], "resolution")])
def test_an_unproven_review_approves_nothing_and_its_findings_still_block(findings, following):
    records = claimed_work()
    review = records.validate(*findings)
    assert position(replace(records.stream, unproven=frozenset({review.digest}))).next == following


def test_an_earlier_position_has_only_what_its_author_had_seen():
    records = claimed_work()
    late = records.fork()
    records.validate()
    opening = late.open("validation", by="late")
    stream = records.merge(late).stream
    assert (position(stream).next, position_at(stream, opening).next) == (None, "validation")


def test_a_stream_that_was_reopened_has_still_finished_once():
    records = claimed_work()
    assert not has_finished(records.stream)
    records.validate()
    records.claim(edit(new="c"))
    assert has_finished(records.stream) and not records.at.is_finished


def test_a_promotion_replaces_its_proof_of_concept_and_a_stack_has_a_top():
    poc, promotion = Records("poc", poc=True).stream, Records("real", follows="poc").stream
    above = Records("above", stacked_on="real").stream
    assert under_way([poc, promotion, above]) == [promotion, above]
    assert on_top([promotion, above]) == [above]


def test_of_parallel_schedules_the_more_demanding_value_holds():
    records = Records()
    first = records.log(Schedule(deadline="2026-02-01", priority="low"), by="ann")
    second = records.log(Schedule(deadline="2026-03-01", priority="high", waits_for=("api",)), by="bob")
    assert timing_of(records.stream) == Timing("2026-02-01", "high", ("api",))
    records.log(Schedule(replaces=(first.id, second.id)), by="ann")
    assert timing_of(records.stream) == Timing()
