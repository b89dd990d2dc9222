"""Each tool's documented payloads, through the command lines that `install` wrote."""

import codecs
import json

import pytest

from sessionkit.discipline.ledger import Ending, Note, Receipt
from tests.coding_agent import SETTINGS, Agent, found_with_hooks, lines, planned_with_hooks
from tests.team import POLICY


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("tool", SETTINGS)
def test_one_conversation_meets_every_hook(team, tool, warm_command):
    builder = planned_with_hooks(team, tool, "--guard-edits", policy=POLICY + "lanes: {models: [small]}\n")
    agent = Agent(builder, tool, is_real=True)

    assert "Retry uploads" in agent.start()
    assert agent.runs("sessionkit start execution").status == 0

    assert agent.edits("src/app.txt") is None
    assert "out-of-scope" in agent.edits("setup.cfg")
    assert "unlawful-lane" in agent.delegates()
    assert agent.delegates(model="small") is None
    assert agent.child("sub").returns() is None
    assert "grep -q retry src/app.txt" in agent.stops()

    builder.commit({"setup.cfg": "x\n"})
    assert "out-of-scope" in agent.asks("git push -u origin HEAD")
    assert "--no-verify" in agent.asks("git commit --no-verify")
    assert agent.asks('echo "git push"') is None

    builder.write({"src/app.txt": "retry\n"})
    assert agent.stops() is None
    assert "Retry uploads" in agent.compacts()
    agent.ends()

    (receipt,) = lines(builder, Receipt)
    assert (receipt.agent_type, receipt.mode, receipt.tokens.output) == ("helper", "execution", "unknown")
    assert [note.kind for note in lines(builder, Note)] == ["checkpoint"]
    assert "Uncommitted: src/app.txt." in lines(builder, Ending)[0].cushion


@pytest.mark.parametrize("tool", ["gemini", "cursor"])
def test_the_brief_follows_a_compaction_once(team, tool):
    agent = Agent(found_with_hooks(team, tool), tool)
    assert agent.goes_on() is None
    assert "sessionkit" in agent.compacts()
    assert agent.goes_on() is None


def test_gemini_is_not_briefed_again_for_every_compression_that_it_considers(team):
    agent = Agent(found_with_hooks(team, "gemini"), "gemini")
    assert [bool(agent.compacts()) for _ in range(2)] == [True, False]
    agent.fire("compact", trigger="manual")
    assert agent.goes_on()


def test_cursor_hears_once_though_it_also_runs_claude_codes_hooks(team, warm_command):
    builder = found_with_hooks(team)
    claudes = Agent(builder).hook("PreToolUse")
    payload = Agent(builder, "cursor").payload(
        "preToolUse", tool_name="Shell", tool_input={"command": "git commit -n"}
    )
    sent = codecs.BOM_UTF8.decode() + json.dumps(payload)
    assert builder.shell(claudes, sent).json["permission"] == "deny"

    builder.run("install", "--agent", "cursor")
    assert builder.shell(claudes, sent).json == {"permission": "allow"}
    assert builder.shell(Agent(builder, "cursor").hook("preToolUse"), sent).json["permission"] == "deny"


@pytest.mark.parametrize("name", ["PowerShell", "Monitor"])
def test_every_tool_of_claude_codes_that_runs_commands_is_guarded(team, name):
    agent = Agent(found_with_hooks(team))
    assert "--no-verify" in agent.uses(name, command="git commit --no-verify")
    assert agent.uses(name, command="git commit") is None


@pytest.mark.parametrize("tool", ["gemini", "cursor"])
def test_hooks_that_powershell_5_may_run_have_no_and_or_or(team, tool):
    settings = (found_with_hooks(team, tool).path / SETTINGS[tool]).read_text()
    assert "sessionkit hook" in settings
    assert "||" not in settings
    assert "&&" not in settings
