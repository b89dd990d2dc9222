"""Laws 2 and 8, and signatures."""

import pytest

from sessionkit.discipline.ledger import Joining, OverrideEnd, OverrideReview
from sessionkit.discipline.policy import Checker, FreshContext, Signatures
from sessionkit.discipline.rules.commands import checkers_due
from sessionkit.discipline.rules.overrides import awaiting_review
from sessionkit.discipline.verdict import verdict_on
from tests.discipline.records import Records, case_of, edit, errors, finding, policy, problems

PERSON = policy(fresh_context=FreshContext("person"))
SIGNED = policy(signatures=Signatures())
NOT_FRESH = {"session-not-fresh"}


def validated(building=None, **validating):
    records = Records()
    records.claim(**building or {})
    records.validate(**validating)
    return records


@pytest.mark.parametrize(("context", "expected"), [("one", NOT_FRESH), ("two", set())])
def test_one_context_is_never_on_both_sides(context, expected):
    assert errors(validated({"context": "one"}, context=context, self_reason="Nobody is here.")) == expected


def test_a_context_that_joined_a_session_counts():
    records = Records()
    records.plan()
    building = records.open("execution")
    records.log(Joining(context="one"), building)
    records.claim(session=building)
    records.validate(context="one")
    assert errors(records) == NOT_FRESH


@pytest.mark.parametrize(("context", "expected"), [("one", NOT_FRESH), ("two", set())])
def test_a_revalidation_needs_a_fresh_context_too(context, expected):
    records = Records()
    records.claim()
    records.validate(finding(), context="one")
    records.resolve()
    records.validate(context=context)
    assert errors(records) == expected


@pytest.mark.parametrize("shown", [{"self_reason": "Nobody is here."}, {"context": "fresh"}])
def test_a_builder_who_validates_says_so_and_the_gate_repeats_it(shown):
    assert errors(validated(by="builder")) == NOT_FRESH
    verdict = verdict_on(case_of(validated(by="builder", **shown)))
    assert verdict.passes
    assert "self-validation" in {notice.kind for notice in verdict.notices}
    assert errors(validated(by="builder", **shown), policy=PERSON) == NOT_FRESH


@pytest.mark.parametrize(
    ("building", "validating", "known"),
    [
        ({"participants": ("Validator@example.com",)}, {}, {}),
        ({}, {"participants": ("builder@example.com",)}, {}),
        ({"sealed": {"authors": ("validator@example.com",)}}, {}, {}),
        ({}, {}, {"authors": {"retry-k3x9": ["validator@example.com"]}}),
        ({}, {}, {"mailmap": {"validator@example.com": "builder@example.com"}}),
    ],
)
def test_participants_authors_and_aliases_are_builders(building, validating, known):
    assert errors(validated(), policy=PERSON) == set()
    assert errors(validated(building, **validating), policy=PERSON, **known) == NOT_FRESH


@pytest.mark.parametrize(
    ("at", "expected"), [("2026-01-02T23:59:59Z", NOT_FRESH), ("2026-01-03T00:00:00Z", set())]
)
def test_rest(at, expected):
    rested = policy(fresh_context=FreshContext("person", "12h"))
    assert errors(validated(by="builder", at=at), policy=rested) == expected


def test_nobody_resolves_their_own_findings():
    records = Records()
    records.claim()
    records.validate(finding())
    records.resolve(by="validator")
    assert errors(records, purpose="push", policy=PERSON) == NOT_FRESH
    assert errors(records, purpose="push") == set()


def test_an_unsound_validation_is_cured_by_a_sound_one_with_its_lens():
    records = validated(by="builder", lens="security")
    records.validate()
    [problem] = problems(records, policy=PERSON)
    assert str(problem.fix).endswith("--lens security")
    records.validate(lens="security")
    assert errors(records, policy=PERSON) == set()


def test_a_read_only_session_answers_for_its_edits():
    records = Records()
    records.open("exploration")
    assert errors(records, purpose=None) == set()
    read_only_edits = ((records.stream.sessions[0], "src/app.py"),)
    assert errors(records, purpose=None, read_only_edits=read_only_edits) == {"read-only-mode"}


def test_findings_need_their_signature():
    records = validated()
    assert errors(records, policy=SIGNED) == {"unsigned-record"}
    assert errors(records, policy=SIGNED, signed=frozenset({records.handoffs[-1].digest})) == set()


def hotfix(*collapses, **fields):
    records = Records()
    claims = records.claim(edit(lines=500))
    records.override(*collapses or ("planning:validation",), **{"covers": claims.digest, **fields})
    return records


@pytest.mark.parametrize(
    "reason", ["Login is down", "Urgent: 502 on checkout", "決済が全件失敗している", "Kasse steht still"]
)
def test_an_override_lands_a_fix_of_any_size(reason):
    verdict = verdict_on(case_of(hotfix(reason=reason)))
    assert verdict.problems == ()
    assert verdict.notices[0].kind == "override"


@pytest.mark.parametrize(
    "fault",
    [
        {"reason": "TODO: why"},
        {"by": "builder"},
        {"context": "agent"},
        {"stream": "another"},
        {"risks": ("TBD",)},
    ],
)
def test_an_invalid_override(fault):
    assert errors(hotfix(**fault)) == {"invalid-override"}


@pytest.mark.parametrize(
    "reason", ["Critical bug in checkout", "urgent", "Urgent production fix!", "sehr dringend", "緊急対応"]
)
def test_a_reason_is_not_judged_by_its_words(reason):
    assert errors(hotfix(reason=reason)) == set()


@pytest.mark.parametrize("reason", ["TBD", "<reason>", "...", " "])
def test_a_placeholder_is_no_reason(reason):
    [problem] = problems(hotfix(reason=reason))
    assert problem.rule == "invalid-override"
    assert problem.message == "The reason is a placeholder. Say what is broken, and why it cannot wait."


def test_the_command_takes_a_plain_reason_and_refuses_a_placeholder(team):
    builder = team.found().branch("work")
    builder.edit("line 5", "retry")
    builder.run("claim", "Checkout takes cards again")
    operator = builder.acting_as("operator")
    override = ("override", "--collapse", "execution:validation", "--risk", "Nobody has read it")
    assert operator.refused(*override, "--reason", "TBD").errors == {"invalid-override"}
    operator.run(*override, "--reason", "Critical bug in checkout")
    assert builder.gate().errors == set()


def test_an_override_sets_aside_only_what_it_names():
    assert errors(hotfix("execution:validation")) == {"undeclared-skip"}
    assert errors(hotfix("planning:execution")) == {"invalid-override"}
    assert errors(hotfix("planning:execution", covers=None)) == {"unfinished-stream"}


def test_an_override_goes_stale_and_can_be_ended():
    records = hotfix()
    assert errors(records, loose=[edit(new="c")]) == {"stale-validation"}
    reclaimed = records.fork()
    reclaimed.claim(edit(new="c"))
    assert errors(reclaimed) == {"unfinished-stream"}
    records.log(OverrideEnd(override=records.stream.overrides[0].digest), by="operator")
    assert errors(records) == {"unfinished-stream", "undeclared-skip"}


def test_a_follow_up_inherits_no_override():
    later = Records("later", follows="retry-k3x9")
    later.claim()
    assert errors(later, followed=(hotfix().stream,)) == {"unfinished-stream"}


def test_an_override_needs_its_signature():
    records = hotfix()
    assert errors(records, policy=SIGNED) == {"unsigned-record"}
    assert errors(records, policy=SIGNED, signed=frozenset({records.lines[-1].digest})) == set()


def test_a_waiver_covers_its_own_stream_only():
    checked = policy(checkers=(Checker("tests", "pytest"), Checker("lint", "ruff")))
    other = Records("other")
    other.claim(edit("src/other.py"))
    due = [checkers_due(case_of(hotfix(waives=("tests",)), *more, policy=checked)) for more in ([], [other])]
    assert [[command.name for command in commands] for commands in due] == [["lint"], ["tests", "lint"]]


@pytest.mark.parametrize(
    ("by", "context", "awaiting"), [("operator", None, 1), ("second", "agent", 1), ("second", None, 0)]
)
def test_an_override_awaits_another_persons_review(by, context, awaiting):
    records = hotfix()
    records.log(OverrideReview(override=records.lines[-1].digest, context=context), by=by)
    assert len(awaiting_review(case_of(records), records.stream)) == awaiting
