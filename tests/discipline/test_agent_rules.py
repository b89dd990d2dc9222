import pytest

from sessionkit.discipline.handoffs import Check, Choice
from sessionkit.discipline.ledger import Receipt, Tokens
from sessionkit.discipline.policy import Lanes
from sessionkit.discipline.rules.agents import lane_objection
from tests.discipline.records import Records, errors, policy, problems, warnings

TOKEN = "ghp_" + "aB3x" * 9


@pytest.mark.parametrize(
    ("listed", "model", "is_allowed"),
    [
        ("sonnet", "Sonnet", True),
        ("sonnet", "claude-sonnet-4-5-20250929", True),
        ("sonnet", "sonnet[1m]", True),
        ("claude-haiku-4-5", "claude-haiku-4-5-20251001", True),
        ("gpt-5*", "gpt-5-mini", True),
        ("gpt-5", "gpt-5-pro", False),
        ("sonnet", "claude-opus-4-1", False),
        ("sonnet", "", False),
    ],
)
def test_a_model_must_be_named_and_listed(listed, model, is_allowed):
    assert (lane_objection(Lanes(models=(listed,)), model, is_fork=False) is None) is is_allowed


def test_a_fork_is_refused_only_where_forbidden():
    assert lane_objection(Lanes(models=("haiku",)), "", is_fork=True) is None
    assert lane_objection(Lanes(forks="forbid"), "", is_fork=False) is None
    assert "forbids forks" in lane_objection(Lanes(forks="forbid"), "", is_fork=True)


@pytest.mark.parametrize(
    ("model", "warns"), [("claude-opus-4", True), ("claude-haiku-4", False), ("unknown", False)]
)
def test_the_gate_warns_of_a_subagent_that_ran_outside_the_lanes(model, warns):
    records, lanes = Records(), policy(lanes=Lanes(models=("haiku",)))
    records.claim()
    session = records.open("validation")
    spent = Tokens(input=1, output=1, cache_read=0, cache_write=0)
    receipt = records.log(Receipt(agent_type="helper", model=model, tokens=spent), session)
    records.validate(session=session)
    assert errors(records, policy=lanes) == set()
    assert ("unlawful-lane" in warnings(records, policy=lanes)) is warns

    records.note(session, "correction", "The small model was down.", corrects=receipt.id)
    assert "unlawful-lane" not in warnings(records, policy=lanes)


PLACES = {
    "summary": lambda records, text: records.plan(says={"summary": text}),
    "decided": lambda records, text: records.plan(says={"decided": (Choice("Use the bot", text),)}),
    "x-": lambda records, text: records.plan(says={"extra": (("x-ci", {"run": [text]}),)}),
    "done_when": lambda records, text: records.plan(checks=(Check("up", run=text),)),
    "reason": lambda records, text: records.plan(reason=text),
    "text": lambda records, text: records.note(records.open("exploration"), "note", text),
}


@pytest.mark.parametrize("field", PLACES)
def test_a_credential_is_found_wherever_it_was_typed_and_never_repeated(field):
    leaky, clean = Records(), Records()
    PLACES[field](leaky, f"curl -u bot:{TOKEN} localhost")
    PLACES[field](clean, "curl -u bot:$GITHUB_TOKEN localhost")
    (found,) = (problem for problem in problems(leaky, purpose="push") if problem.rule == "secret-in-record")
    assert f"`{field}` holds what looks like a GitHub token" in found.message
    assert TOKEN not in repr(found)
    assert errors(clean, purpose="push") == set()


def test_a_dropped_stream_still_exposes_its_credential():
    records = Records()
    records.plan(says={"summary": TOKEN})
    records.drop()
    assert errors(records, purpose="push") == {"secret-in-record"}
