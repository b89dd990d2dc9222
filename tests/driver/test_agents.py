"""`run` with a tool for each role, a budget and usage limits. Scripts print as the real tools do."""

import json
import math
import os
from datetime import datetime

import pytest

from sessionkit.agents.tools import TOOLS
from sessionkit.agents.tools.limits import end_of_limit
from sessionkit.driver.agents import Agent
from sessionkit.git.repository import Repository
from tests.driver.scripts import REQUEST, ROLES, agent, left, order, slow, stopped
from tests.team import POLICY

CLAUDE = {
    "type": "result",
    "total_cost_usd": 0.25,
    "modelUsage": {"large": {"inputTokens": 900, "outputTokens": 100}},
}
CODEX = {"type": "turn.completed", "usage": {"input_tokens": 40, "output_tokens": 10}}
NOON = datetime(2026, 5, 4, 12)


@pytest.fixture
def tools(team, monkeypatch):
    """Put a `claude` and a `codex` on PATH, which play the agent's script."""
    folder = team.root / "bin"
    folder.mkdir()
    for name, row in {"claude": CLAUDE, "codex": CODEX}.items():
        script = (
            f"echo {name} >>{team.root}/agent/tools; sh {team.root}/agent/script && echo '{json.dumps(row)}'"
        )
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


@slow
def test_another_vendors_tool_validates_and_the_budget_stops_between_roles(team, tools):
    builder = team.found(POLICY + "agents: {validator: codex}\n")
    agent(builder)
    reason, command = stopped(builder, REQUEST, "--agent", "claude", "--max-tokens", "1,000")
    assert (reason, order(builder)) == ("budget", "plan")

    out = builder.paste(command.replace("1000", "1001")).out

    assert left(builder, "tools").split() == ["claude", "claude", "codex"]
    assert "used 1,050 tokens, which cost at least $0.25" in out


@slow
@pytest.mark.parametrize("seconds", [0, 7200])
def test_a_usage_limit_is_waited_out_within_the_timeout_and_is_no_failed_try(team, tools, seconds):
    builder = team.found(POLICY)
    row = '{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": %s}}\\n'
    limited = f"printf '{row}' $(($(date +%s) + {seconds})); exit 1"
    halfway = "echo more >>src/half.txt"
    agent(builder, execution=[limited, halfway, halfway, ROLES["execution"]])
    outcome = builder.attempt("run", REQUEST, "--agent", "claude", "--format", "json")
    assert outcome.json["stopped_for"] == ("limit" if seconds else None), outcome.text


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("You've hit your usage limit. Upgrade, or try again at 3:45 PM.", 3 * 3600 + 46 * 60),
        ("You've hit your usage limit. Try again at May 5th, 2026 12:00 PM.", 86_400 + 60),
        ("You've hit your usage limit. Upgrade or try again in 2 days 1 hour 4 minutes.", 176_640),
        ("You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.", 7384),
        ("You exceeded your current quota. Please retry in 12.5s.", 12.5),
        ("Error: You've hit your usage limit\n  Get more.", math.inf),
        ("The upload hit its size limit. Try again in 5 minutes.", None),
    ],
)
def test_each_tools_words_for_a_limit_give_its_end(words, seconds):
    end = end_of_limit(words, NOON)
    assert (end and end - NOON.timestamp()) == seconds


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("claude", "--strict-mcp-config"),
        ("gemini", "--allowed-mcp"),
        ("codex", "mcp_servers.files.enabled=false"),
    ],
)
def test_only_a_builder_keeps_the_users_mcp_servers(team, tmp_path, monkeypatch, name, flag):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text('[mcp_servers.files]\ncommand = "files"\n')
    repo, tool = Repository(str(team.found().path)), Agent(TOOLS[name], "")
    scripts = [tool.script(repo, mode, "", str(tmp_path)) for mode in ("planning", "validation", "execution")]
    assert [flag in script for script in scripts] == [True, True, False]
