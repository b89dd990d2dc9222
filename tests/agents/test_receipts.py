import hashlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sessionkit.discipline.ledger import Ending, Receipt, Tokens
from tests.coding_agent import Agent, lines, planned_with_hooks
from tests.team import POLICY

UNKNOWN = Tokens(input="unknown", output="unknown", cache_read="unknown", cache_write="unknown")


def prompt(text):
    return {"type": "user", "message": {"role": "user", "content": text}}


def message(name, output, model="claude-haiku-4-5"):
    usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 3}
    return {"type": "assistant", "message": {"id": name, "model": model, "usage": usage}}


def parent(team, tool="claude", policy=POLICY):
    return Agent(planned_with_hooks(team, tool, policy=policy), tool)


def test_a_receipt_counts_each_message_once_and_keeps_the_exact_commission(team):
    child = parent(team).child("sub")
    commission = "  Find: every `retry` # in src\n\n\tno\r\n\x1b[1m é 😀"
    child.has_said(prompt(commission), message("a", 1), message("a", 40), prompt("result"), message("b", 2))
    child.transcript.write_text(child.transcript.read_text() + '{"type": "assis')
    child.returns(kind="Explore")
    child.clone.run("end")

    (receipt,) = lines(child.clone, Receipt)
    assert receipt.file and (receipt.agent_type, receipt.model) == ("Explore", "claude-haiku-4-5")
    assert receipt.commission == commission
    assert receipt.tokens == Tokens(input=20, output=42, cache_read=6, cache_write="unknown")


def test_a_resumed_subagent_is_charged_only_for_what_is_new(team):
    child = parent(team).child("sub")
    child.has_said(prompt("Look."), message("a", 5))
    child.returns()
    child.returns()
    child.has_said(prompt("Again."), message("b", 7))
    child.returns()
    assert [receipt.tokens.output for receipt in lines(child.clone, Receipt)] == [5, 7]


def test_with_no_transcript_of_its_own_nothing_is_known(team):
    agent = parent(team)
    agent.has_said(prompt("The parent's."), message("a", 5))
    agent.child("missing").returns()
    agent.child("unnamed").fire("subagent")
    agent.child("internal").returns(kind="")
    found = [(receipt.model, receipt.commission, receipt.tokens) for receipt in lines(agent.clone, Receipt)]
    assert found == [("unknown", None, UNKNOWN)] * 2


def test_codex_reports_its_last_running_total(team):
    child = parent(team, "codex").child("sub")
    totals = [{"input_tokens": whole, "cached_input_tokens": 30, "output_tokens": 9} for whole in (50, 100)]
    child.has_said(
        {"type": "session_meta", "payload": {"id": "sub"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Look."}},
        *(
            {"type": "event_msg", "payload": {"type": "token_count", "info": {"total_token_usage": total}}}
            for total in totals
        ),
    )
    child.returns()
    (receipt,) = lines(child.clone, Receipt)
    assert (receipt.model, receipt.commission) == ("gpt-5.5", "Look.")
    assert receipt.tokens == Tokens(input=70, output=9, cache_read=30, cache_write="unknown")


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("kept", ["text", "digest"])
def test_a_commission_is_redacted_or_kept_out(team, kept):
    policy = POLICY if kept == "text" else POLICY + "commissions: digest\n"
    child = parent(team, policy=policy).child("sub")
    child.has_said(prompt(f"Clone https://bot:hunter2@example.com/x into {Path.home()}/x."))
    child.returns()
    (receipt,) = lines(child.clone, Receipt)
    text = "Clone https://bot:[redacted]@example.com/x into ~/x."
    assert receipt.commission == (text if kept == "text" else None)
    assert receipt.commission_digest == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.slow
def test_a_huge_commission_still_fits_a_record(team):
    child = parent(team).child("sub")
    child.has_said(prompt("😀\x01 " * 500_000))
    child.returns()
    child.clone.run("end")
    assert lines(child.clone, Receipt)[0].commission.endswith("[1,400,000 more characters]")


def test_a_builder_subagent_is_held_to_the_contract_and_charged_to_its_mode(team):
    agent = parent(team)
    child = agent.child("sub")
    assert child.runs("sessionkit start execution").status == 0
    assert "contract-red" in child.returns()
    assert lines(agent.clone, Receipt) == []

    assert child.returns() is None
    assert [(line.mode, line.context) for line in lines(agent.clone, Receipt)] == [
        ("execution", "claude:sub")
    ]
    assert "no handoff" in lines(agent.clone, Ending)[0].cushion


@pytest.mark.slow
def test_twenty_hooks_at_once_lose_no_line(team, warm_command):
    agent = parent(team)
    agent.is_real = True
    children = [agent.child(f"sub{number}") for number in range(20)]
    for number, child in enumerate(children):
        child.has_said(prompt("Look."), message("a", number))
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(Agent.returns, children)) == {None}
    agent.clone.run("end")
    assert sorted(receipt.tokens.output for receipt in lines(agent.clone, Receipt)) == list(range(20))
    assert (
        agent.clone.run("log", "--spend", "--format", "json").json["spend"]["total"]["tokens"]["output"]
        == 190
    )
