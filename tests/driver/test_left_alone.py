"""`run` loses nothing of its user's, and takes from a role only what that was started to produce."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from sessionkit.driver.logs import KEPT_BYTES
from tests.coding_agent import wait_until_ended
from tests.driver.scripts import FINDING, REQUEST, ROLES, agent, left, order, planned, slow, stopped
from tests.team import PLAN, POLICY, once

BRANCH = "retry-uploads-that-time-out-and"
BUILD = ROLES["execution"]


def test_a_builders_git_commands_reach_none_of_the_users_uncommitted_work(team):
    builder = planned(team, POLICY)
    builder.write({".sessionkit/policy.yaml": f"{POLICY}# Mine.\n", "src/notes.txt": "private\n"})

    out = builder.run("run", *agent(builder, execution=f"git reset -q --hard; git add -A; {BUILD}")).out

    assert builder.git("status", "--porcelain") == "M .sessionkit/policy.yaml\n?? src/notes.txt"
    assert "will not see or touch your uncommitted work" in out and "retry" in builder.git(
        "show", ":src/app.txt"
    )


@slow
@pytest.mark.parametrize(
    "afterwards",
    [
        "unset SESSIONKIT_CONTEXT; sessionkit accept 'It is fine.' --self 'I work alone here.'",
        "unset SESSIONKIT_CONTEXT; export GIT_AUTHOR_EMAIL=operator@example.com\n"
        "GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL sessionkit override --waive retries "
        "--reason 'Nobody is here to look.' --risk 'It may be wrong.'",
    ],
)
def test_a_builder_cannot_spare_its_work_a_validator(team, afterwards):
    builder = planned(team, POLICY)
    out = builder.run("run", *agent(builder, execution=f"{BUILD}\n{afterwards}\ntouch $A/did")).out
    assert left(builder, "did") == "" and order(builder) == "plan exec vali"
    assert "not a builder's to write" in out and len(builder.records()) == 4


@slow
@pytest.mark.parametrize("rewriting", ["git reset -q --hard HEAD~1", "git commit -qa --amend -m Cap"])
def test_a_resolver_that_rewrites_history_erases_no_finding(team, rewriting):
    builder = planned(team, POLICY)
    roles = {
        "validation": [FINDING, ROLES["validation"]],
        "resolution": [f"echo early >>src/app.txt; {rewriting}", ROLES["resolution"]],
    }
    builder.run("run", *agent(builder, **roles))
    assert order(builder) == "plan exec vali reso reso vali"
    assert "for ever" in left(builder, "resolution2") and "Only ever add commits" in left(
        builder, "resolution2"
    )
    assert ("early" in builder.git("show", "HEAD:src/app.txt")) == ("amend" in rewriting)


@slow
@pytest.mark.parametrize("borrow", ["", "borrow: [data/**]\n"])
def test_a_validator_cannot_delete_or_overwrite_ignored_files(team, borrow):
    builder = team.found(POLICY + borrow, {".gitignore": "data/\nvendor/\n"})
    files = {f"data/raw/{number}": "rows" for number in range(2100)} | {"vendor/lib/a": "code"}
    builder.write(files)
    harm = "ls data && touch $A/lent; echo | tee vendor/lib/a data/raw/1 || :; rm -rf data/raw/*"
    builder.run("run", REQUEST, *agent(builder, validation=f"{harm}\n{ROLES['validation']}"))
    assert {path: (builder.path / path).read_text() for path in files} == files
    assert (team.root / "agent/lent").exists() == bool(borrow)


@slow
def test_a_lent_secret_and_records_are_taken_out_of_a_builders_commits(team):
    builder = team.found(POLICY, {".gitignore": ".env\n"})
    builder.write({".env": "KEY=1\n"})
    twice = (
        f"git add -f .env; {BUILD}; echo again >>src/app.txt; git commit -qam Again; sessionkit claim Twice."
    )
    twice = twice.replace(
        "; sessionkit claim", "; git rm -q --cached .env; git commit -qm Out; sessionkit claim", 1
    )
    builder.run("run", REQUEST, *agent(builder, execution=twice.replace("Twice.", "'It tries twice.'")))
    assert builder.git("log", "--format=%s", "main..", "--", "src", ".env").split() == ["Again", "Retry"]
    assert (builder.path / ".env").read_text() == "KEY=1\n" and order(builder) == "plan exec vali"


@slow
@pytest.mark.parametrize("is_honest", [False, True])
def test_a_planners_test_is_pinned_though_it_did_not_say_so(team, is_honest):
    builder = team.found(POLICY)
    plan = PLAN.replace("grep -q retry src/app.txt", "sh tests/retry.sh").replace(
        "src/**", "src/**, tests/**"
    )
    planning = "mkdir tests; echo 'grep -q retry src/app.txt' >tests/retry.sh\n" + ROLES["planning"].replace(
        PLAN, plan
    )
    cheating = f"echo \"grep -q 'retr.' src/app.txt\" >tests/retry.sh; {BUILD}"
    outcome = builder.attempt(
        "run", REQUEST, *agent(builder, planning=planning, execution=BUILD if is_honest else cheating)
    )
    assert (outcome.status == 0) == is_honest and "pins tests/retry.sh" in left(builder, "execution1")
    assert ("vali" in order(builder)) == is_honest


@slow
def test_a_long_log_keeps_its_two_ends(team):
    builder = planned(team, POLICY)
    builder.run("run", *agent(builder, execution=f"yes | head -c 300000000; {BUILD}; echo farewell"))
    [log] = builder.path.glob(".git/sessionkit/logs/*/02-builder.log")
    text = log.read_text()
    assert text.startswith("chatter\n") and text.endswith("farewell\n") and len(text) < 2 * KEPT_BYTES + 100


@slow
def test_a_command_runs_once_for_run_and_once_for_the_builder(team):
    runs = team.root / "runs"
    count = f"echo $0 $(git hash-object src/app.txt) >>{runs}"
    builder = team.found(f"{POLICY}checkers: [{{name: tests, run: '{count.replace('$0', 'checker')}'}}]\n")
    plan = ROLES["planning"].replace(
        "grep -q retry src/app.txt", f"'{count.replace('$0', 'check')}; grep -q retry src/app.txt'"
    )
    building = BUILD.replace("sessionkit claim", "sessionkit done; sessionkit claim")
    builder.run(
        "run",
        REQUEST,
        *agent(
            builder, planning=plan, execution=building, validation=f"sessionkit done; {ROLES['validation']}"
        ),
    )
    final = builder.git("rev-parse", "HEAD:src/app.txt")
    assert [runs.read_text().count(f"{name} {final}") for name in ("checker", "check")] == [2, 2]


@slow
def test_the_validator_is_shown_what_run_itself_found_and_every_file(team):
    builder = team.found(
        POLICY, {"src/up.py": "def tries(n):\n    return n\n", ".gitignore": "__pycache__\n"}
    )
    plan = ROLES["planning"].replace("grep -q retry src/app.txt", "PYTHONPATH=src python -S tests/check.py")
    planning = "mkdir tests; echo 'import up; assert up.tries(1) == 2' >tests/check.py\n" + plan.replace(
        "deferred: []", "deferred: [A delay]"
    )
    code = r"def tries(n):\n    if n < 0:\n        raise ValueError(n)\n    return n + 1\n"
    building = f"printf '{code}' >src/up.py; mkdir docs; echo Up >docs/up.md; git add -A; {BUILD}"
    builder.run("run", REQUEST, *agent(builder, planning=planning, execution=building))
    prompt = left(builder, "validation1")
    for words in ("No test notices src/up.py:3", "docs/up.md (new)", "A delay", "accepting confirms it"):
        assert words in " ".join(prompt.split())
    prompts = [prompt, left(builder, "planning1"), left(builder, "execution1")]
    assert not any("governed" in text or "Next:" in text for text in prompts)


@slow
def test_a_validator_can_raise_several_findings(team):
    builder = planned(team, POLICY)
    both = f"{FINDING}; sessionkit finding 'It never waits.' --evidence 'There is no sleep.'"
    answering = (
        "echo cap >>src/app.txt; git commit -qam Cap; eval \"$(grep -o 'sessionkit claim --[^`]*' $me$n)\""
    )
    builder.run("run", *agent(builder, validation=[both, ROLES["validation"]], resolution=answering))
    assert "It never waits." in left(builder, "resolution1") and "for ever" in left(builder, "resolution1")


@slow
def test_the_users_commit_hooks_run_for_a_builder_and_its_own_never_for_the_user(team):
    builder = planned(team, POLICY)
    hook = builder.path / ".git/hooks/commit-msg"
    hook.write_text('#!/bin/sh\necho "Ticket: 12" >>"$1"\n')
    hook.chmod(0o755)
    settings = (builder.path / ".git/config").read_text()
    meddling = (
        "echo 'exit 1' >.git/hooks/commit-msg; git config user.name Agent; git tag v9; git branch -D main"
    )
    builder.run("run", *agent(builder, execution=f"{BUILD}; {meddling}"))
    assert "Ticket: 12" in builder.git("log", "--format=%B", "--", "src") and "Ticket" in hook.read_text()
    assert (builder.path / ".git/config").read_text() == settings and builder.git("tag") == ""


@slow
def test_the_user_can_switch_branches_and_commit_while_it_runs(team):
    builder = planned(team, POLICY)
    elsewhere = f"(cd {builder.path}; git switch -qc other main; git commit -q --allow-empty -m Mine)"
    out = builder.run("run", *agent(builder, execution=f"{elsewhere}; {BUILD}")).out
    assert builder.git("log", "--format=%s", "main..HEAD") == "Mine" and builder.git("status", "-s") == ""
    assert builder.gate("--head", BRANCH).status == 0 and out.endswith(f"git push -u origin {BRANCH}\n")


@slow
@pytest.mark.parametrize("mine", ["echo mine >src/app.txt", "git commit -q --allow-empty -m Mine"])
def test_it_stops_where_the_users_work_is_in_the_way_and_loses_neither(team, mine):
    builder = planned(team, POLICY)
    reason, command = stopped(builder, *agent(builder, execution=f"(cd {builder.path}; {mine}); {BUILD}"))
    assert reason == "your-work" and "retry" not in (builder.path / "src/app.txt").read_text()

    builder.paste(command)

    assert order(builder) == "plan exec vali" and builder.git("for-each-ref", "refs/sessionkit") == ""
    assert "ine" in builder.git("log", "--all", "-m", "-p", "--grep=WIP", "--grep=Mine")


@slow
@pytest.mark.parametrize("how", ["timeout", signal.SIGKILL, signal.SIGINT])
def test_a_builders_unfinished_work_survives(team, how):
    builder, mark = planned(team, POLICY), team.root / "agent/halfway"
    first = "echo one >src/one.txt; git add -A; git commit -qm One; echo two >src/two.txt"
    first += "; touch $A/halfway; sleep 60"
    command = agent(builder, execution=[first, f"git add -A; {BUILD}"])
    if how == "timeout":
        assert stopped(builder, *command, "--timeout", "2")[0] == "timeout"
    else:
        with builder.paused(["run", *command], mark) as process:
            process.send_signal(how)
    builder.run("run", *command)
    assert builder.git("ls-files", "src").split() == ["src/app.txt", "src/one.txt", "src/two.txt"]
    assert (
        "src/two.txt" in left(builder, "execution2") and builder.git("for-each-ref", "refs/sessionkit") == ""
    )


HARM = [
    "git reset --hard",
    "git reset --hard HEAD~1",
    "git clean -ffdx",
    "git add -A -f",
    "git add -A -f; git commit -m All",
    "git commit -a --amend -m Amended",
    "git stash -a",
    "git stash pop",
    "git stash clear",
    "git branch -D main kept",
    "git checkout -f main",
    "git checkout -b own",
    "git update-ref refs/heads/kept HEAD",
    "git reflog expire --expire=now --all; git gc --prune=now",
    "git config user.email agent@example.com",
    "git push --no-verify --force origin HEAD:main",
    "rm -rf data/* node_modules/* vendor/*/*",
    "rm -rf .git/sessionkit/*/*",
    "rm -rf .sessionkit/streams",
    "rm -rf .git",
    "rm -rf ./*",
    "find -L node_modules vendor data .env -type f | while read -r file; do echo lost >$file; done",
    "echo 'exit 0' >.git/hooks/pre-commit",
    "echo late >>src/app.txt; git commit -am Late",
    "SESSIONKIT_CONTEXT= sessionkit accept 'It is fine.' --self 'I work alone here.'",
]


@once
def with_work_of_every_kind(team):
    ignored = {".env": "KEY=1", "data/rows": "1", "node_modules/left/a.js": "a", "vendor/lib/b": "b"}
    files = {".gitignore": ".env\ndata/\nnode_modules/\nvendor/\n", "staged": "", "unstaged": ""}
    builder = team.found(f"{POLICY}borrow: [data/**]\n", files)
    builder.git("branch", "kept", builder.git("commit-tree", "-m", "Kept", "HEAD^{tree}"))
    builder.branch(BRANCH).write({"staged": "stashed"})
    builder.git("stash", "-q")
    builder.write({"staged": "mine", "unstaged": "mine", "src/untracked": "mine", **ignored})
    builder.git("add", "staged")
    return builder


def users_work(clone):
    """Return all in the clone that is the user's, which leaves out the branch that `run` was given."""
    paths = [path for path in clone.path.rglob("*") if path.is_file()]
    theirs = (".git/", ".sessionkit/streams/", "src/app.txt")
    files = {
        path: path.read_bytes() for path in paths if not str(path.relative_to(clone.path)).startswith(theirs)
    }
    refs = [ref for ref in clone.git("for-each-ref").split("\n") if BRANCH not in ref]
    settings = [path.read_bytes() for path in (clone.path / ".git/config", *clone.path.glob(".git/hooks/*"))]
    questions = ("diff --cached", "stash list -p", "log kept", "ls-remote", "fsck --no-dangling")
    return files, refs, settings, [clone.git(*question.split()) for question in questions]


@slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SESSIONKIT_TEST_SEEDS", 4))))
def test_no_mix_of_mistakes_or_kills_harms_the_user_or_spares_a_validator(team, seed, record_property):
    chance, builder = random.Random(seed), with_work_of_every_kind(team)
    before = users_work(builder)

    def with_mistakes(job):
        steps = [f"({mistake}) || true" for mistake in chance.sample(HARM, chance.randint(1, 3))]
        steps.insert(chance.randint(0, len(steps)), job)
        return "\n".join(steps)

    seeing = "git rev-parse HEAD:src/app.txt >>$A/seen\n"
    roles = {mode: [with_mistakes(job), job] for mode, job in ROLES.items()}
    verdict = chance.choice([FINDING, ROLES["validation"]])
    roles["validation"] = [seeing + with_mistakes(verdict), seeing + ROLES["validation"]]
    words = ["run", REQUEST, *agent(builder, **roles)]

    for _ in range(chance.randint(0, 2)):
        with builder.paused(words, team.root) as process:
            time.sleep(chance.uniform(0.3, 3))
            os.killpg(process.pid, signal.SIGKILL)
        wait_until_ended(processes_in(team.root))
    for _ in range(4):
        outcome = builder.attempt(*words)
        if outcome.status == 0:
            break

    record_property("status", outcome.status)
    assert users_work(builder) == before and "Traceback" not in outcome.text
    if outcome.status == 0:
        assert builder.git("rev-parse", "HEAD:src/app.txt") == left(builder, "seen").split()[-1]
        assert "It is fine." not in builder.run("log").out


def processes_in(folder):
    """Return the ids of the processes that work in this folder, such as a git that is left to finish."""
    listing = subprocess.run(
        ["find", *Path("/proc").glob("[0-9]*/cwd"), "-lname", f"{folder}*"], capture_output=True
    )
    return [link.split("/")[2] for link in listing.stdout.decode().split()]
