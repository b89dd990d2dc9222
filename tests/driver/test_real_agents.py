"""`run` with the real programs and a scripted stand-in. That shows the wiring, and not how a model does."""

import os
import tempfile

import pytest

from sessionkit.discipline.ledger import Receipt
from tests.coding_agent import lines, with_hooks
from tests.stand_in import OUTPUT_TOKENS, bash, program, tool
from tests.team import PLAN, Outcome, Team
from tests.team import POLICY as WITH_GIT_ALONE

pytestmark = pytest.mark.slow
POLICY = WITH_GIT_ALONE + "lenses: [{name: security}, {name: speed}]\nmodels: {validator: small-model}\n"
WRITE = {
    "claude": tool("Write", file_path="src/own.txt", content="x"),
    "gemini": tool("write_file", file_path="src/own.txt", content="x"),
    "codex": bash("echo x > src/own.txt"),
}


@pytest.fixture
def team(tmp_path):
    """Codex's sandbox has a /dev of its own, and so would not see a repository in /dev/shm."""
    with tempfile.TemporaryDirectory(dir="/tmp" if tmp_path.is_relative_to("/dev") else tmp_path) as folder:
        yield Team(folder)


def run(model, builder, name, *flags):
    path = f"{os.path.dirname(program(name))}{os.pathsep}{os.environ['PATH']}"
    words = ["sessionkit", "run", "Retry uploads that time out.", "--agent", name, "--format", "json", *flags]
    done = model.run(words, builder.path, **builder.env, PATH=path)
    return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_one_run_goes_through_two_lenses_and_a_finding_to_a_passing_gate(team, model, name):
    builder = with_hooks(team.found(POLICY), name)
    builder.git("switch", "-q", "main")
    accept = bash('sessionkit accept "Read the change and ran the contract."')
    model.scripts = {
        "You are the planner": [bash(f"sessionkit handoff --file - <<'END'\n{PLAN}END")],
        "You are the builder": [
            bash("echo retry >> src/app.txt && git commit -qam Retry"),
            bash("sessionkit claim 'Uploads are retried.'"),
            "Said by the builder.",
        ],
        "You are the resolver": [
            bash("echo cap >> src/app.txt && git commit -qam Cap"),
            bash("sessionkit claim 'Three tries at most.'"),
        ],
        "Three tries at most.": [accept],
        "with the speed lens": [WRITE[name], bash("test -e src/own.txt || echo no-'such'-edit"), accept],
        "with the security lens": [bash("sessionkit finding 'It retries for ever.' --at src/app.txt:41")],
    }

    outcome = run(model, builder, name, "--allow")

    assert outcome.status == 0, outcome.text
    steps = outcome.json["steps"]
    assert [step["mode"][:4] for step in steps] == ["plan", "exec", "vali", "vali", "reso", "vali", "vali"]
    assert steps[0]["tokens"] == 2 * (OUTPUT_TOKENS + (135 if name == "claude" else 130))
    assert builder.gate().errors == set() and len(builder.records()) == len(steps) + 2  # Opening, fan-in.
    assert len(lines(builder, Receipt)) == len(steps) and all(line.file for line in lines(builder, Receipt))
    heard = {cue: model.heard(cue) for cue in model.scripts}
    assert all(
        "Retry uploads that time out." in text and "Said by the builder" not in text
        for text in heard.values()
    )
    assert not any("Nothing was written" in text or "is not done" in text for text in heard.values())
    assert "no-such-edit" in heard["with the speed lens"]
    assert "small-model" in model.requests["with the speed lens"][0]
    assert "small-model" not in model.requests["You are the builder"][0]


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_without_the_users_word_nothing_is_granted(team, model, name):
    builder = team.found(POLICY)
    model.scripts = {"You are the planner": [bash(f"sessionkit handoff --file - <<'END'\n{PLAN}END")]}

    outcome = run(model, builder, name)

    assert (outcome.status, outcome.json["stopped_for"]) == (1, "agent"), outcome.text
    assert outcome.json["next"]["command"] == f"sessionkit run --agent {name} --allow"
    assert builder.records("handoffs/*") == []


def test_codex_runs_the_hooks_once_trusted_and_its_receipt_has_the_commission(team, model):
    builder = with_hooks(team.found(WITH_GIT_ALONE), "codex")
    builder.plan()
    spawn = tool("spawn_agent", message="CUE-HELP: look at the retries.") | {"namespace": "multi_agent_v1"}
    model.scripts = {"CUE-HELP": [], "CUE-MAIN": [spawn, bash("sessionkit start"), bash("sleep 1")]}
    words = [program("codex"), "exec", "--trust", "--sandbox", "workspace-write", "CUE-MAIN"]

    model.run([*words, "--dangerously-bypass-hook-trust"], builder.path, **builder.env)

    assert "Take no role yourself" in model.heard("CUE-MAIN")
    assert f"--add-dir {builder.path}/.git" in model.heard("CUE-MAIN")
    assert [receipt.commission for receipt in lines(builder, Receipt)] == ["CUE-HELP: look at the retries."]


def test_claude_code_starts_a_run_from_its_command(team, model):
    builder = with_hooks(team.found(WITH_GIT_ALONE), "claude", "--allow")
    model.scripts = {
        "You are the planner": [bash(f"sessionkit handoff --file - <<'END'\n{PLAN}END")],
        "You orchestrate.": [bash("sessionkit run --approve-plan - <<'END'\nRetry `uploads`.\nEND")],
    }
    path = f"{os.path.dirname(program('claude'))}{os.pathsep}{os.environ['PATH']}"

    model.run(["claude", "-p", "/sessionkit Retry `uploads`."], builder.path, **builder.env, PATH=path)

    assert "To have it built:" in model.heard("You orchestrate.")
    planner = model.heard("You are the planner")
    assert "Retry `uploads`." in planner and "You orchestrate" not in planner
