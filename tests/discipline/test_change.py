"""The rules about the change, the commands and the records as files."""

import pytest
from msgspec.structs import replace

from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.contracts import dropped_or_weakened
from sessionkit.discipline.cures import Cure
from sessionkit.discipline.facts import Coverage, Rewrite
from sessionkit.discipline.handoffs import Check, Lens
from sessionkit.discipline.ledger import Opening, Seal, Widening
from sessionkit.discipline.policy import Checker
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.verdict import verdict_on
from tests.discipline.records import (
    CHECK,
    Records,
    case_of,
    edit,
    errors,
    finding,
    policy,
    problems,
    warnings,
)


def finished(*changes, **plan):
    records = Records()
    records.plan(**plan)
    records.claim(*changes)
    records.validate()
    return records


def test_a_governed_change_needs_a_stream():
    assert errors(loose=[edit()]) == {"uncovered-change"}
    assert errors(finished()) == set()


@pytest.mark.parametrize(
    ("small", "lines", "command"), [(30, 30, "claim"), (30, 31, "start"), (0, 0, "start")]
)
def test_the_way_in_is_one_that_the_policy_allows(small, lines, command):
    [problem] = problems(loose=[edit(lines=lines)], policy=policy(small_change=small))
    assert str(problem.fix).split()[1] == command


def test_unfinished_work_may_be_pushed_and_its_records_may_merge():
    records = Records()
    records.plan()
    assert errors(records) == set()
    records.claim()
    assert (errors(records, purpose="push"), errors(records)) == (set(), {"unfinished-stream"})


@pytest.mark.parametrize("since", [{"loose": [edit(new="c")]}, {"left_out": (("retry-k3x9", "src/app.py"),)}])
def test_a_validation_is_stale_once_the_change_differs(since):
    assert errors(finished(), **since) == {"stale-validation"}
    assert errors(finished(), purpose="push", **since) == set()
    assert warnings(finished(), purpose="push", **since) == {"stale-validation"}


def test_findings_cannot_be_sealed_while_the_change_differs_from_the_claims():
    records = Records()
    records.claim()
    records.writing().validate()
    assert errors(records, purpose=None) == set()
    assert errors(records, purpose=None, loose=[edit(new="c")]) == {"stale-validation"}


def test_the_scope_grows_by_a_widening():
    records = finished(edit("lib/other.py"))
    assert errors(records) == {"out-of-scope"}
    records.log(
        Widening(plan=records.at.plan.digest, paths=("lib",), reason="It shares the client."), by="builder"
    )
    assert errors(records) == set()


@pytest.mark.parametrize(("paths", "expected"), [((), {"out-of-scope"}), (("lib/**",), set())])
def test_the_scope_grows_by_a_findings_paths(paths, expected):
    records = finished()
    records.validate(finding(paths=paths))
    assert errors(records, purpose="push", loose=[edit("lib/other.py")]) == expected


def test_a_pinned_file_stays_as_the_planner_left_it():
    pin = edit("tests/test_retry.py")
    assert errors(finished(edit(), pin, pinned=(pin,))) == set()
    assert errors(finished(edit(), edit(pin.path, "c"), pinned=(pin,))) == {"contract-changed"}
    assert errors(finished(edit(), pinned=(pin,)), pinned_now={pin.path: pin.old}) == {"contract-changed"}


def test_a_new_plan_shows_what_it_gave_up():
    records = Records()
    lenses = {"lenses": (Lens("security"),)}
    records.plan((CHECK, Check("fast", run="bench"), Check("docs", run="spell")), (edit("t.py"),), lenses)
    records.back("planning")
    records.plan((replace(CHECK, name="renamed"), Check("fast", manual="It feels fast.")))
    assert dropped_or_weakened(records.stream) == [
        "fast became a manual check: bench -> It feels fast.",
        "docs was dropped: spell",
        "t.py is no longer pinned",
        "the security lens is no longer needed",
    ]


@pytest.mark.parametrize("outcome", ["passed", "failed", "timed-out", "could-not-start"])
@pytest.mark.parametrize(("stream", "rule"), [(None, "checker-red"), ("retry-k3x9", "contract-red")])
def test_only_a_command_that_passed_is_green(outcome, stream, rule):
    results = (Result(Command("tests", "pytest", stream=stream), outcome),)
    assert errors(finished(), results=results) == (set() if outcome == "passed" else {rule})


def test_a_manual_check_is_confirmed_by_a_validator():
    records = finished(checks=(Check("readable", manual="The log line names the file."),))
    assert errors(records) == {"contract-red"}
    records.validate(says={"confirmed": ("readable",)})
    assert errors(records) == set()


def proof(path):
    records = Records("proof", poc=True)
    records.claim(edit(path, lines=500), skips=("exploration", "planning", "validation"))
    return records


def test_a_proof_of_concept_is_pushed_anywhere_and_merged_only_in_its_paths():
    lab = policy(poc_paths=("lab/**", "*.yaml"))
    assert errors(proof("lab/try.py"), policy=lab) == set()
    assert errors(proof("src/app.py"), policy=lab, purpose="push") == set()
    assert errors(proof("src/app.py"), policy=lab) == {"poc-in-production"}
    assert errors(proof(".sessionkit/policy.yaml"), policy=lab) == {"poc-in-production"}


@pytest.mark.parametrize("is_planned", [True, False])
def test_a_promotion_goes_through_the_skipped_modes_whatever_checker_is_waived(is_planned):
    records = Records(follows="proof")
    if is_planned:
        records.plan()
    records.claim()
    records.validate()
    records.override(waives=("tests",))
    assert errors(proof("src/app.py"), records) == (set() if is_planned else {"poc-in-production"})


def test_the_three_warnings():
    pinning = policy(checkers=(Checker("tests", "pytest", pins=("conftest.py",)),))
    assert warnings(finished(), policy=pinning) == set()
    assert warnings(finished(sealed={"written_after": ("src/app.py",)})) == {"late-plan"}
    assert warnings(coverage=Coverage(reverted=("earlier",))) == {"reverted-stream"}
    for path in ("conftest.py", ".sessionkit/policy.yaml"):
        assert warnings(changed=(path,), policy=pinning) == {"gate-changed"}


def test_the_policy_sets_levels_and_can_only_warn():
    assert problems(loose=[edit()], policy=policy(rules=(("uncovered-change", "off"),))) == []
    assert warnings(loose=[edit()], policy=policy(rules=(("uncovered-change", "warning"),))) != set()
    verdict = verdict_on(case_of(loose=[edit()], policy=policy(enforce="warn")))
    assert (verdict.passes, verdict.would_refuse) == (True, True)


def test_faults_and_rewrites_that_the_gate_found():
    assert errors(faults=(Problem("invalid-record", "Not YAML.", Cure("sessionkit check")),)) == {
        "invalid-record"
    }
    assert errors(rewrites=(Rewrite("a.yaml", False, "abc", "main has it"),)) == {"rewritten-record"}


@pytest.mark.parametrize("records_of", ["handoffs", "contracts", "lines"])
def test_no_record_that_another_relies_on_can_be_removed_or_edited(records_of):
    for index, record in enumerate(getattr(finished(), records_of)):
        removed, edited = finished(), finished()
        del getattr(removed, records_of)[index]
        getattr(edited, records_of)[index] = replace(record, digest="another")
        assert errors(removed) & {"rewritten-record", "missing-handoff"}
        assert errors(edited) == (set() if isinstance(record, Seal) else {"rewritten-record"})


def test_a_handoff_cannot_change_hands():
    records = finished()
    records.lines = [
        replace(line, by="builder@example.com") if isinstance(line, Opening) else line
        for line in records.lines
    ]
    assert errors(records) == {"invalid-record"}


def test_many_paths_are_widened_by_their_folders_and_never_to_everything():
    paths = [f"{folder}/{number}.py" for folder in ("-old", "lib") for number in range(11)]
    cures = {problem.fix for problem in problems(finished(*map(edit, paths)))}
    assert cures == {Cure("sessionkit widen /-old/** lib/** --reason", "why the work needs it")}
