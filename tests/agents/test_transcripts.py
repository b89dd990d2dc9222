"""What each tool's headless log says of the run."""

import json

import pytest

from sessionkit.agents.tools import TOOLS

LOGS = {
    "claude": [
        {"type": "result", "result": "Done.", "modelUsage": {"m": {"inputTokens": 10, "outputTokens": 2}}},
    ],
    "codex": [
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Looking."}},
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 6, "cached_input_tokens": 4, "output_tokens": 1},
        },
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
        {
            "type": "turn.completed",
            "usage": {"input_tokens": 4, "cached_input_tokens": 0, "output_tokens": 1},
        },
    ],
    "gemini": [
        {"role": "assistant", "content": "Looking."},
        {"type": "tool_use", "tool_name": "run_shell_command"},
        {"role": "assistant", "content": "Do"},
        {"role": "assistant", "content": "ne."},
        {"type": "result", "stats": {"models": {"m": {"input": 10, "output_tokens": 2}}}},
    ],
    "cursor": [{"type": "result", "result": "Done.", "usage": {"inputTokens": 10, "outputTokens": 2}}],
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_log_gives_the_last_words_and_the_tokens(tmp_path, tool):
    log = tmp_path / "log"
    log.write_text("A warning.\n" + "".join(json.dumps(row) + "\n" for row in LOGS[tool]) + '{"type": "res')
    activity = TOOLS[tool].read_run_log(str(log))
    assert (activity.last_words, activity.total_tokens()) == ("Done.", 12)


@pytest.mark.parametrize("tool", TOOLS)
def test_tokens_that_no_log_gives_are_unknown_and_not_zero(tmp_path, tool):
    assert TOOLS[tool].read_run_log(str(tmp_path / "missing")).total_tokens() is None
