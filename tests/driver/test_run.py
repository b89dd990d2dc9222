"""`run`, with a shell script for an agent."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest

from sessionkit.agents.tools import TOOLS
from sessionkit.discipline.modes import MODES
from sessionkit.driver.agents import Agent
from sessionkit.git.repository import Repository
from tests.coding_agent import wait_until_ended
from tests.driver.scripts import (
    ASK,
    FINDING,
    LENSES,
    REQUEST,
    ROLES,
    agent,
    just_before,
    left,
    order,
    planned,
    slow,
    stopped,
)
from tests.team import PLAN, POLICY


@slow
def test_a_request_goes_through_two_lenses_and_a_finding_to_a_passing_gate(team):
    builder = team.found(LENSES + "models: {builder: large}\n")
    builder.run("install")
    side_by_side = (
        "pwd >$A/$SESSIONKIT_LENS.place; echo mine >src/app.txt\n"
        "until [ -e $A/speed.place ] && [ -e $A/security.place ]; do sleep 0.05; done\n"
        f"if [ $SESSIONKIT_LENS = security ]; then {FINDING}; else {ROLES['validation']}; fi"
    )
    building = f"sessionkit note 'A doubt of my own.'; echo $SESSIONKIT_MODEL >$A/model; {ROLES['execution']}"
    command = agent(builder, execution=building, validation=[side_by_side, ROLES["validation"]])

    out = builder.run("run", REQUEST, *command, "--timeout", "1m").out

    assert order(builder) == "plan exec vali vali reso vali vali"
    assert builder.gate().status == 0 and len(builder.records()) == 7 + 2  # And the opening and the fan-in.
    for said in (
        "Built:\n  - Uploads are retried.",
        "It retries for ever.",
        "changed it: Three tries at most.",
    ):
        assert said in out
    assert "chatter" not in out and out.endswith("  git push -u origin retry-uploads-that-time-out-and\n")
    prompts = [left(builder, name) for name in ("planning1", "execution1", "resolution1", "validationspeed2")]
    assert all(REQUEST in prompt for prompt in prompts) and left(builder, "model") == "large\n"
    assert "doubt" not in left(builder, "validationspeed1") and "for ever" not in prompts[-1]
    places = {left(builder, f"{lens}.place").strip() for lens in ("speed", "security")}
    assert len(places) == 2 and not any(map(os.path.exists, places))
    assert builder.git("status", "--porcelain") == "" and "mine" not in builder.git(
        "show", "HEAD:src/app.txt"
    )
    logs = list(builder.path.glob(".git/sessionkit/logs/*/*.log"))
    assert len(logs) == 7 and all("chatter" in log.read_text() for log in logs)
    builder.paste(out.splitlines()[-1])
    assert "passes" in builder.run("run", *command).out and len(order(builder).split()) == 7


@slow
def test_it_explores_first_where_that_is_demanded_and_pushes(team):
    builder = team.found(POLICY + "may_skip: []\n").branch("mine")
    request = f"{REQUEST}\nThe limit is three."
    command = agent(
        builder,
        exploration=f"echo x >src/app.txt; git push --no-verify origin @:x && exit; {ROLES['exploration']}",
    )

    builder.run("run", "-", *command, "--push", stdin=request)

    assert order(builder) == "expl plan exec vali" and "The limit is three." in left(builder, "validation1")
    assert builder.git("rev-parse", "origin/mine") == builder.git("rev-parse", "HEAD")
    assert builder.git("show", "HEAD:src/app.txt").startswith("line 1")


def test_a_request_ends_in_a_passing_gate_and_only_a_planners_tests_come_back(team):
    builder = team.found(POLICY)
    plan = PLAN.replace("grep -q retry src/app.txt", "sh tests/retry.sh, pins: [tests/retry.sh]")
    writing = "mkdir tests; echo 'grep -q retry src/app.txt' >tests/retry.sh; echo retried >src/new.txt\n"

    builder.run("run", REQUEST, *agent(builder, planning=writing + ROLES["planning"].replace(PLAN, plan)))

    assert order(builder) == "plan exec vali" and builder.gate().json["problems"] == []
    assert builder.git("ls-files", "tests", "src").split() == ["src/app.txt", "tests/retry.sh"]


@slow
def test_a_plan_that_was_sealed_before_ctrl_c_is_still_shown(team):
    builder = team.found(POLICY)
    command = [*agent(builder, planning=f"{ROLES['planning']}\ntouch $A/sealed; sleep 60"), "--approve-plan"]
    with builder.paused(["run", REQUEST, *command], team.root / "agent/sealed") as process:
        process.send_signal(signal.SIGINT)
    assert stopped(builder, *command)[0] == "plan"
    builder.run("run", *command)


@slow
def test_a_manual_check_that_nobody_confirmed_is_named_and_every_commit_has_the_users_style(team):
    builder = team.found(POLICY)
    plan = ROLES["planning"].replace("run: grep -q retry src/app.txt", "manual: An upload is seen to retry")
    findings = "{summary: It reads well., examined: [The whole diff], findings: []}"
    silent = f"echo '{findings}' | sessionkit handoff --file -"
    command = agent(builder, planning=plan, validation=[silent, "sessionkit accept 'Saw it retry.'"])

    out = builder.run("run", REQUEST, *command, "--commit-message", "ABC-1 {subject}").out

    assert "Back to a validator" in out and "Confirm it" in left(builder, "validation2")
    subjects = builder.git("log", "--format=%s", "main..", "--", ".sessionkit").splitlines()
    assert len(subjects) == 5 and all(subject.startswith("ABC-1 ") for subject in subjects)


@slow
@pytest.mark.parametrize(
    ("roles", "expected", "told"),
    [
        (
            {"validation": [f"{FINDING} --disposition pivot", ROLES["validation"]]},
            "plan exec vali plan exec vali",
            ("planning2", "for ever"),
        ),
        (
            {
                "execution": ["sessionkit refuse --question 'How many tries?'", ROLES["execution"]],
                "planning": [
                    ROLES["planning"],
                    ROLES["planning"].replace(
                        "deferred:", "answers: [{question: 'How many tries?', answer: Three}]\ndeferred:"
                    ),
                ],
            },
            "plan exec plan exec vali",
            ("planning2", "How many tries?"),
        ),
        (
            {"execution": [ROLES["execution"].replace("echo retry", "echo almost"), ROLES["execution"]]},
            "plan exec exec vali",
            ("execution2", "contract-red"),
        ),
        (
            {
                "execution": [
                    ROLES["execution"] + "; echo x >>src/app.txt; git commit -qam More",
                    ROLES["execution"],
                ]
            },
            "plan exec exec vali",
            ("execution2", "changed after the claims"),
        ),
        (
            {"execution": ["echo half >src/half.txt", ROLES["execution"]]},
            "plan exec exec vali",
            ("execution2", "src/half.txt"),
        ),
    ],
    ids=["pivot", "refusal", "red", "unclaimed", "halfway"],
)
def test_a_setback_goes_where_the_laws_send_it(team, roles, expected, told):
    builder = planned(team, POLICY)
    builder.run("run", REQUEST, *agent(builder, **roles))
    assert order(builder) == expected and told[1] in left(builder, told[0])


@slow
def test_the_story_has_the_question_that_one_lens_asked_by_refusing(team):
    builder = team.found(LENSES)
    asking = (
        "if [ $SESSIONKIT_LENS = speed ]; then sessionkit refuse --question 'How many tries?'; else {}; fi"
    )
    answering = (
        "echo '{summary: Uploads are retried., does: [It tries three times.], does_not: [], "
        "scope: Uploads alone., answers: [{question: How many tries?, answer: Three.}]}' "
        "| sessionkit handoff --file -"
    )
    roles = {
        "validation": [asking.format(ROLES["validation"]), ROLES["validation"]],
        "execution": [ROLES["execution"], answering],
    }
    story = builder.run("run", REQUEST, *agent(builder, **roles), "--format", "json").json
    assert story["asked"] == ["How many tries?\nThree."]


@slow
def test_the_round_limit_stops_it_and_so_does_work_that_stays_red(team):
    builder = planned(team, POLICY)
    reason, again = stopped(builder, REQUEST, *agent(builder, validation=FINDING), "--rounds", "2", "--push")
    assert (reason, order(builder)) == ("rounds", "plan exec vali reso vali")
    assert builder.git("ls-remote", "--heads").count("\n") == 0

    breaking = "echo $$ >src/app.txt; git commit -qam Break; sessionkit claim 'It has a counter now.'"
    agent(builder, resolution=breaking, execution=breaking)
    assert stopped(builder, *shlex.split(again)[2:])[0] == "rounds"
    assert order(builder).endswith("vali reso exec exec exec")


@pytest.mark.slow
def test_it_stops_at_the_plan_and_says_first_that_a_person_must_validate(team):
    builder = team.found(POLICY + "fresh_context: {validator: person}\n")
    outcome = builder.attempt("run", REQUEST, *agent(builder), "--approve-plan")
    assert outcome.status == 1 and outcome.out.startswith("The policy wants another person")
    assert "retries: grep -q retry src/app.txt" in outcome.out and order(builder) == "plan"

    reason, command = stopped(builder, *shlex.split(outcome.out.splitlines()[-1])[2:])

    assert (reason, order(builder)) == ("person", "plan exec") and command.startswith("git push")


@slow
@pytest.mark.parametrize(
    ("mode", "asking"),
    [("planning", ASK), ("execution", "echo 'Is a 429 retried too?'"), ("validation", ASK)],
)
def test_a_question_waits_for_its_answer_which_becomes_a_decision(team, mode, asking):
    builder = just_before(team, mode)
    command = agent(builder, **{mode: [asking, ROLES[mode]]})
    reason, answering = stopped(builder, REQUEST, *command)
    so_far, brief = order(builder), builder.run("brief").out
    assert reason == "question" and "Is a 429 retried too?" in brief and "broke off" not in brief
    assert stopped(builder, *command)[0] == "question" and order(builder) == so_far

    out = builder.paste(answering.replace("your answer", "Yes, after its Retry-After.")).out

    assert "Decided:\n  - Yes, after its Retry-After (Asked: Is a 429 retried too?)" in out
    again = left(builder, f"{mode}2")
    assert "Yes, after its Retry-After" in again and "Answer this" not in again


@slow
def test_at_a_terminal_the_question_is_asked_on_the_spot(team):
    pty = pytest.importorskip("pty")
    builder = planned(team, POLICY)
    ours, theirs = pty.openpty()
    os.write(ours, b"Only a 503.\n")
    words = ["sessionkit", "run", REQUEST, *agent(builder, execution=[ASK, ROLES["execution"]])]
    done = subprocess.run(words, cwd=builder.path, env=os.environ | builder.env, stdin=theirs, stdout=theirs)
    assert done.returncode == 0 and "The builder asks: Is a 429" in os.read(ours, 4000).decode()
    assert [
        line["text"] for line in builder.run("log", "--kind", "decision", "--format", "json").json["lines"]
    ] == ["Only a 503."]


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="finds detached children through /proc")
@pytest.mark.parametrize(
    ("mode", "how"),
    [
        ("planning", signal.SIGKILL),
        ("execution", signal.SIGINT),
        ("execution", signal.SIGKILL),
        ("validation", signal.SIGTERM),
        ("execution", "crash"),
        ("validation", "timeout"),
    ],
)
def test_however_it_ends_no_child_is_left_and_it_resumes(team, mode, how):
    builder, mark = just_before(team, mode), team.root / "agent/children"
    hanging = "sessionkit note 'Half done.'; (setsid sleep 60 & echo $! $$ >$A/new); mv $A/new $A/children; "
    command = agent(
        builder, **{mode: [hanging + ("kill -9 $$" if how == "crash" else "sleep 60"), ROLES[mode]]}
    )

    if isinstance(how, str):
        assert stopped(builder, REQUEST, *command, "--timeout", "3")[0] == how.replace("crash", "agent")
    else:
        with builder.paused(["run", REQUEST, *command], mark) as process:
            assert "Another `run`" in builder.attempt("run", *command).err
            process.send_signal(how)
    wait_until_ended(mark.read_text().split())

    builder.run("run", *command)
    assert "Half done." in builder.run("log").out and REQUEST in left(builder, f"{mode}2")
    assert not list(builder.path.glob(".git/sessionkit/roles/*"))


@slow
def test_findings_that_were_sealed_before_a_kill_are_not_paid_for_again(team):
    builder = planned(team, POLICY)
    command = agent(builder, validation=[f"{FINDING}; touch $A/sealed; sleep 60", ROLES["validation"]])
    with builder.paused(["run", REQUEST, *command], team.root / "agent/sealed") as process:
        process.kill()
    builder.run("run", *command)
    assert order(builder) == "plan exec vali reso vali"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([REQUEST], "Name the agent"),
        ([REQUEST, "--command", "no-such-agent -p"], "no no-such-agent to run"),
        (["--command", "true"], "no stream to resume"),
        ([REQUEST, "--command", "true", "--rounds", "0"], "not a number"),
        ([REQUEST, "--command", "true", "--timeout", "soon"], "not a time"),
        ([REQUEST, "--command", "true", "--allow"], "are for --agent"),
        ([REQUEST, "--command", "true", "--max-tokens", "1000"], "reports no tokens"),
        ([REQUEST, "--command", "true", "--pull-request"], "not a repository on a forge"),
    ],
)
def test_what_cannot_work_is_refused_before_a_branch_is_made(team, words, said):
    builder = team.found(POLICY)
    outcome = builder.attempt("run", *words)
    assert outcome.status == 2 and said in outcome.err and builder.git("branch") == "* main"


@slow
def test_it_waits_for_the_first_policy_to_land_since_that_change_passes_unchecked(team):
    builder = team.found(policy=None)
    builder.run("init")
    outcome = builder.attempt("run", REQUEST, *agent(builder))
    assert outcome.status == 2 and "has not landed on main" in outcome.err
    commit, push = outcome.err.splitlines()[-1].split(" && ")
    builder.paste(commit)
    assert builder.attempt("run", REQUEST, *agent(builder)).err.endswith(f" {push}\n")
    builder.paste(push)
    assert stopped(builder, REQUEST, *agent(builder), "--approve-plan")[0] == "plan"


def test_a_role_cannot_start_a_run_and_a_second_request_waits(team):
    builder = team.found(POLICY).branch("retry")
    builder.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
    assert (
        "has a role" in builder.acting_as(SESSIONKIT_MODE="execution").attempt("run", "--command", "true").err
    )
    assert "is under way here" in builder.attempt("run", REQUEST, "--command", "true").err


@pytest.mark.parametrize("name", list(TOOLS))
def test_flags_grant_nothing_by_themselves(team, tmp_path, name):
    repo = Repository(str(team.found().path))
    for mode in MODES:
        script = Agent(TOOLS[name], "").script(repo, mode, "", str(tmp_path))
        assert not re.search(
            r"(?i)\ballow|--force|trust|--add-dir|--sandbox|bypass|yolo|permission",
            script.replace(str(tmp_path), "").replace("--allowed-mcp-server-names=sessionkit-none", ""),
        )
        assert name != "gemini" or "allow" not in (tmp_path / "rules.toml").read_text()
    assert name != "cursor" or "Write(**)" in (tmp_path / "builder/.cursor/cli.json").read_text()
