"""The real Claude Code, in an empty home, against a scripted stand-in for the model."""

import json
import shlex
import subprocess
import time

import pytest

from sessionkit.discipline.ledger import Ending, Note, Opening, Receipt
from tests.coding_agent import lines, with_hooks
from tests.stand_in import OUTPUT_TOKENS, USAGE, bash, program, tool
from tests.team import PLAN, POLICY

pytestmark = pytest.mark.slow

CLAIM = bash('sessionkit claim "Uploads are retried once."')
ACCEPT = bash('sessionkit accept "Read the change and ran the contract."')
VALIDATE = bash("sessionkit start validation")
PUSH = bash("git push -u origin HEAD")


@pytest.fixture
def builder(team):
    policy = POLICY + "lanes: {models: [haiku]}\n"
    return with_hooks(team.found(policy), "claude", "--instructions", "--allow", "--guard-edits")


def claude(model, clone, *words):
    """Run it with no permissions but those that `install --allow` gave."""
    done = model.run([program("claude"), "-p", *words, "--output-format", "json"], clone.path, **clone.env)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def building(clone):
    write = tool("Write", file_path=str(clone.path / "src/retry.txt"), content="retry\n")
    return [write, bash('git add src && git commit -m "Retry uploads"')]


def delegating(role, cue, **more):
    given = {"model": "haiku", "run_in_background": False, **more}
    return tool("Agent", subagent_type=f"sessionkit-{role}", description=role, prompt=cue, **given)


def test_the_brief_is_injected_a_push_is_refused_and_a_stop_is_blocked(model, builder):
    builder.plan()
    builder.commit({"setup.cfg": "x\n"})
    model.scripts["CUE-MAIN"] = [
        bash("sessionkit start execution"),
        PUSH,
        bash("git commit --no-verify -m Sneak"),
        tool("Write", file_path=str(builder.path / "stray.txt"), content="x"),
        delegating("explorer", "CUE-COSTLY", model="opus"),
        "It is done.",
        "It really is.",
    ]
    claude(model, builder, "CUE-MAIN")

    heard = model.heard("CUE-MAIN")
    assert "Retry uploads" in heard.partition("This repository uses sessionkit")[2][:1000]
    assert "Push to retry refused" in heard and not builder.git("ls-remote", "origin", "retry")
    assert "skips git's hooks" in heard
    assert "out-of-scope  stray.txt" in heard and not (builder.path / "stray.txt").exists()
    assert "unlawful-lane" in heard and "CUE-COSTLY" not in model.conversations
    assert "grep -q retry src/app.txt" in heard.partition("The work is not done.")[2]
    assert [note.kind for note in lines(builder, Note)] == ["stopped-red"]
    assert "Claude Code conversation ended" in lines(builder, Ending)[0].cushion


def test_one_prompt_ends_in_a_lawful_push(model, builder):
    builder.run("install")
    begin = 'sessionkit start planning --title "Retry uploads" --reason "The cause is known."'
    plan = PLAN.replace("src/app.txt", "src/retry.txt")
    model.scripts = {
        "CUE-MAIN": [
            bash(begin),
            bash(f"sessionkit handoff --file - <<'END'\n{plan}END"),
            bash("sessionkit start execution"),
            delegating("builder", "CUE-BUILD"),
            delegating("validator", "CUE-VALIDATE"),
            bash("sessionkit end"),
            PUSH,
        ],
        "CUE-BUILD": [bash("sessionkit start execution"), "It is done.", *building(builder), CLAIM, VALIDATE],
        "CUE-VALIDATE": [VALIDATE, ACCEPT],
    }
    result = claude(model, builder, "CUE-MAIN")

    assert result["permission_denials"] == []
    assert "session-not-fresh" in model.heard("CUE-MAIN")
    assert "contract-red" in model.heard("CUE-BUILD") and "session-not-fresh" in model.heard("CUE-BUILD")
    assert builder.git("ls-remote", "origin", "retry").split()[0] == builder.git("rev-parse", "HEAD")
    assert builder.gate().errors == set()
    assert len({line.context for line in lines(builder, Opening)}) == 3
    receipts = {line.mode: line for line in lines(builder, Receipt) if line.file}
    for mode, cue in (("execution", "CUE-BUILD"), ("validation", "CUE-VALIDATE")):
        turns, tokens = len(model.scripts[cue]) + 1, receipts[mode].tokens
        assert receipts[mode].commission == cue and "haiku" in receipts[mode].model
        assert (tokens.input, tokens.output) == (turns * USAGE["input_tokens"], turns * OUTPUT_TOKENS)


def test_only_a_new_process_validates_what_a_conversation_built(model, builder):
    builder.plan(PLAN.replace("src/app.txt", "src/retry.txt"))
    spawn = f"sessionkit start validation --run {shlex.quote(shlex.join([program('claude'), '-p']))}"
    model.scripts = {
        "CUE-BUILD": [bash("sessionkit start execution"), *building(builder), CLAIM],
        "CUE-RESUME": [VALIDATE],
        "CUE-FORK": [VALIDATE],
        "CUE-SPAWN": [bash(spawn)],
        "You are the validator of": [ACCEPT],
    }
    built = claude(model, builder, "CUE-BUILD")["session_id"]
    claude(model, builder, "CUE-RESUME", "--resume", built)
    assert claude(model, builder, "CUE-FORK", "--resume", built, "--fork-session")["session_id"] != built
    for cue in ("CUE-RESUME", "CUE-FORK"):
        assert "session-not-fresh" in model.heard(cue).rpartition(cue)[2]

    claude(model, builder, "CUE-SPAWN", "--resume", built)
    assert "left its findings" in model.heard("CUE-SPAWN")
    assert "CUE-BUILD" not in model.heard("You are the validator of")
    assert builder.gate().errors == set()


def test_compaction_logs_the_state_and_the_brief_comes_back(model, builder):
    builder.plan()
    model.scripts = {"CUE-BUILD": [bash("sessionkit start execution"), building(builder)[0]], "CUE-AFTER": []}
    session = claude(model, builder, "CUE-BUILD")["session_id"]
    claude(model, builder, "/compact", "--resume", session)
    claude(model, builder, "CUE-AFTER", "--resume", session)
    assert any(note.kind == "checkpoint" and "src/retry.txt" in note.text for note in lines(builder, Note))
    assert "Before compaction" in model.heard("CUE-AFTER")


def test_a_forked_subagent_is_its_parents_context(model, builder):
    builder.plan(PLAN.replace("src/app.txt", "src/retry.txt"))
    fork = tool("Agent", subagent_type="fork", description="Validate", prompt="CUE-FORK")
    model.scripts = {
        "CUE-FORK": [VALIDATE],
        "CUE-MAIN": [bash("sessionkit start"), *building(builder), CLAIM, fork],
    }
    claude(model, builder.acting_as(CLAUDE_CODE_FORK_SUBAGENT="1"), "CUE-MAIN")
    assert "session-not-fresh" in model.heard("CUE-FORK").rpartition("CUE-FORK")[2]
    assert [(line.agent_type, line.commission) for line in lines(builder, Receipt)] == [("fork", "CUE-FORK")]


def test_the_next_start_recovers_from_a_kill(model, builder):
    builder.plan()
    model.scripts = {
        "CUE-MAIN": [bash("sessionkit start"), building(builder)[0], bash("sleep 20")],
        "CUE-NEXT": [],
    }
    command = [program("claude"), "-p", "CUE-MAIN"]
    env = model.environment() | builder.env
    with subprocess.Popen(command, cwd=builder.path, env=env, stdin=subprocess.DEVNULL) as process:
        while process.poll() is None and not (builder.path / "src/retry.txt").exists():
            time.sleep(0.02)
        process.kill()
    assert lines(builder, Ending) == []

    claude(model, builder, "CUE-NEXT")
    assert "went away without ending it. Uncommitted: src/retry.txt." in model.heard("CUE-NEXT")
