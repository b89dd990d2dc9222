import pytest
from msgspec.structs import fields

from sessionkit.discipline.handoffs import (
    AT_THAT_LINE,
    Answer,
    Choice,
    Claims,
    Finding,
    Findings,
    Item,
    Lens,
    Plan,
    Remediation,
    Scope,
    Synthesis,
)
from sessionkit.output.handoff_view import finding_in_short, scope_in_short, view_of

SYNTHESIS = Synthesis(
    summary="Uploads fail on timeouts.",
    possibilities=("Retry in the client",),
    tensions=("Speed against load",),
    unknowns=("Whether a PUT is billed twice",),
    frames=("As a queueing problem",),
)
PLAN = Plan(
    summary="Retry failed uploads.",
    scope=Scope(("Timeouts",), ("Partial uploads",), ("src/**", "lib/**")),
    tasks=("Add the loop", "Cap it"),
    assumptions=("A PUT can be repeated.",),
    invalid_if=("It is billed twice.",),
    deferred=("Jitter",),
    lenses=(Lens("style"), Lens("security", ("src/auth/**",), ("ann@example.com", "@bob"))),
)
CLAIMS = Claims(
    summary="Uploads are retried.",
    does=("Uploads are retried.", "Logs each try"),
    does_not=("Resume",),
    scope="The uploader",
    reviewers=("ann@example.com",),
)
NO_CAP = Finding("It has no cap.", AT_THAT_LINE, "fix", "F1", at="src/up.py:3", quote="while True:")
NIT = Finding("A name would help.", "It took a while to read.", "accept", "F2", by="ann", lens="style")
FINDINGS = Findings(
    summary="It never gives up.",
    examined=("A server that times out",),
    confirmed=("looks-right",),
    findings=(NO_CAP, NIT),
    withdraws=("s1/F3",),
)
REMEDIATION = Remediation(
    summary="It gives up now.",
    items=(Item("s2/F1", changed="Three tries at most."), Item("s2/F4", not_changed="It is needed.")),
    reviewers=("bob@example.com",),
    decided=(Choice("Cap at three.", "The load is high."),),
    rejected=(Choice("A queue", "It needs a broker."),),
    tentative=("The delay",),
    context=("See the outage.",),
    answers=(Answer("Which errors?", "Timeouts."),),
)


def shown(handoff, **options):
    return [(part.heading, *part.items) for part in view_of(handoff, **options)]


def test_a_synthesis():
    assert shown(SYNTHESIS) == [
        ("Possibilities", "Retry in the client"),
        ("Tensions", "Speed against load"),
        ("Unknowns", "Whether a PUT is billed twice"),
        ("Ways to see the problem", "As a queueing problem"),
    ]


def test_a_plan_says_where_each_lens_is_needed_and_from_whom():
    assert shown(PLAN) == [
        ("In scope", "Timeouts"),
        ("Out of scope", "Partial uploads"),
        ("Paths", "src/**", "lib/**"),
        ("Tasks", "1. Add the loop", "2. Cap it"),
        ("Assumes", "A PUT can be repeated."),
        ("No longer holds if", "It is billed twice."),
        ("Deferred", "Jitter"),
        (
            "Needs validation with these lenses",
            "style",
            "security, for src/auth/**, by ann@example.com or @bob",
        ),
    ]
    assert [part.heading for part in view_of(PLAN) if part.holds_paths] == ["Paths"]


def test_claims_name_their_reviewers_and_do_not_repeat_their_summary():
    assert shown(CLAIMS) == [
        ("Does", "Logs each try"),
        ("Does not", "Resume"),
        ("Is about", "The uploader"),
        ("Asks for a review by", "ann@example.com"),
    ]


def test_a_validation_shows_what_it_confirmed_found_and_withdrew():
    no_cap = "F1 (fix): It has no cap.\nsrc/up.py:3 | while True:"
    nit = "F2 (accept, ann, style lens): A name would help.\nEvidence: It took a while to read."
    assert shown(FINDINGS) == [
        ("Examined", "A server that times out"),
        ("Manual checks confirmed", "looks-right"),
        ("Found", no_cap, nit),
        ("Findings withdrawn", "s1/F3"),
    ]
    assert ("Found", nit) in shown(FINDINGS, with_objections=False)


def test_remediation_and_the_parts_that_every_kind_may_have():
    assert shown(REMEDIATION) == [
        ("Answers to findings", "s2/F1 changed: Three tries at most.", "s2/F4 not changed: It is needed."),
        ("Asks for a review by", "bob@example.com"),
        ("Decided", "Cap at three (The load is high)."),
        ("Rejected", "A queue (It needs a broker)."),
        ("Still tentative", "The delay"),
        ("Context", "See the outage."),
        ("Answers to questions", "Which errors?\nTimeouts."),
    ]


@pytest.mark.parametrize("handoff", [SYNTHESIS, PLAN, CLAIMS, FINDINGS, REMEDIATION], ids=lambda it: it.kind)
def test_the_examples_above_fill_every_field_so_that_a_new_one_is_not_forgotten(handoff):
    not_in_the_view = {"extra", "sealed", "digest", "file", "done_when"}
    empty = {field.name for field in fields(handoff) if not getattr(handoff, field.name)}
    filled_in_remediation = {field.name for field in fields(REMEDIATION) if getattr(REMEDIATION, field.name)}
    assert empty <= not_in_the_view | filled_in_remediation


def test_a_scope_and_a_finding_in_short():
    assert scope_in_short(PLAN) == ["In: Timeouts", "Out: Partial uploads", "Paths: src/**, lib/**"]
    assert scope_in_short(PLAN, with_paths=False) == ["In: Timeouts", "Out: Partial uploads"]
    assert finding_in_short("F1", NO_CAP) == "Finding F1 (fix): It has no cap. At src/up.py:3 | while True:"
    assert finding_in_short("F2", NIT) == "Finding F2 (accept): A name would help."
