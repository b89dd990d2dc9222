"""Writing records past what else goes on in a clone: locks, hooks, other commands and links."""

import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from sessionkit.git import index
from tests.hooks.steps import script
from tests.stories.starts import planning
from tests.team import PLAN, once

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh and symbolic links")

HAND_OFF = ("handoff", "--file", "-")
NOTE = "The gateway times out after 30 s."
PRE_COMMIT = ".git/hooks/pre-commit"
STAGED = "$(git diff --cached --name-only)"


@pytest.fixture
@once
def planner(team):
    """In an open session, with a note waiting and other work staged."""
    planner = planning(team)
    planner.run("note", NOTE)
    planner.write({"docs/staged.md": "The user's own work.\n"})
    planner.git("add", "docs")
    return planner


def rewriting(old, new):
    return f"for file in {STAGED}; do sed 's/{old}/{new}/' $file > .git/new && cat .git/new > $file; done"


def snapshot(clone):
    return clone.git("rev-parse", "HEAD"), clone.git("status", "--porcelain", "--untracked-files=all")


def assert_sealed(planner):
    planner.run("check")
    assert len(planner.records("*-plan-*")) == 1
    assert sum(path.read_text().count(NOTE) for path in planner.records()) == 1
    assert planner.git("status", "--porcelain") == "A  docs/staged.md"


def test_a_locked_index_is_named_and_nothing_changes(planner, monkeypatch):
    monkeypatch.setattr(index, "_PATIENCE_SECONDS", 0.1)
    before, lock = snapshot(planner), planner.path / ".git/index.lock"
    lock.touch()
    outcome = planner.attempt(*HAND_OFF, stdin=PLAN)
    assert (outcome.status, snapshot(planner)) == (2, before)
    assert f"remove {lock}" in outcome.err
    planner.run("note", "A note needs no index.")
    lock.unlink()
    planner.hand_off(PLAN)
    assert_sealed(planner)


@pytest.mark.slow
def test_an_index_that_is_locked_for_a_moment_is_waited_for(planner):
    lock = planner.path / ".git/index.lock"
    lock.touch()
    threading.Timer(0.5, lock.unlink).start()
    planner.hand_off(PLAN)
    assert_sealed(planner)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("hook", ["pre-commit", "commit-msg"])
def test_a_failing_hook_is_quoted_and_nothing_changes(planner, hook):
    before = snapshot(planner)
    script(planner.path / ".git/hooks" / hook, r"printf 'No \033[2Jticket number.'; exit 1")
    outcome = planner.attempt(*HAND_OFF, stdin=PLAN)
    assert (outcome.status, snapshot(planner)) == (2, before)
    assert r"No \x1b[2Jticket number." in outcome.err
    script(planner.path / ".git/hooks" / hook, "exit 0")
    planner.hand_off(PLAN)
    assert_sealed(planner)


@pytest.mark.slow
def test_no_commit_gets_past_a_failing_hook(planner):
    script(planner.path / PRE_COMMIT, "exit 1")
    planner.hand_off(PLAN, "--no-commit")
    planner.git("commit", "-q", "--no-verify", "-m", "Plan", "--", ".sessionkit")
    assert_sealed(planner)


@pytest.mark.slow
def test_a_repair_that_a_hook_stopped_is_committed_by_the_next_run(planner):
    planner.hand_off(PLAN)
    planner.run("start")
    planner.run("end")  # Now a record relies on the plan.
    planner.git("rm", "-q", *planner.records("*-plan-*"))
    planner.git("commit", "-q", "-m", "Tidy up", "--", ".sessionkit")
    script(planner.path / PRE_COMMIT, "exit 1")
    assert planner.attempt("restore").status == 2
    script(planner.path / PRE_COMMIT, "exit 0")
    assert "Restored" in planner.run("restore").out
    assert_sealed(planner)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize(
    "body",
    [
        f"{rewriting('^format: 2$', 'format:  2')}; git add {STAGED}",
        f"{rewriting('^format: 2$', 'format:  2')}; git diff --quiet",
        f"{rewriting('^format: 2$', 'format:  2')}; git diff --quiet || exit; "
        f"{rewriting('^---$', '--- # tidy')}; git diff --quiet",
    ],
    ids=["adds its edits", "fails after its edits", "two that fail in turn"],
)
def test_a_hook_may_reformat_the_records(planner, body):
    script(planner.path / PRE_COMMIT, body)
    planner.hand_off(PLAN)
    assert "format:  2" in planner.records("*-plan-*")[0].read_text()
    assert_sealed(planner)


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("ending", [f"git add {STAGED}", "git diff --quiet"])
def test_a_hook_may_not_reword_the_records(planner, ending):
    before = snapshot(planner)
    script(planner.path / PRE_COMMIT, f"{rewriting('backoff', 'back-off')}; {ending}")
    outcome = planner.attempt(*HAND_OFF, stdin=PLAN)
    assert (outcome.status, snapshot(planner)) == (2, before)
    assert "leave .sessionkit/streams/ alone" in outcome.err
    script(planner.path / PRE_COMMIT, "exit 0")
    planner.hand_off(PLAN)
    assert_sealed(planner)


@pytest.mark.slow
def test_a_hook_that_runs_sessionkit_does_not_wait_for_its_own_caller(planner):
    script(planner.path / ".git/hooks/post-commit", "sessionkit note Committed.; sessionkit end 2> .git/said")
    planner.hand_off(PLAN)
    assert "still writing" in (planner.path / ".git/said").read_text()
    assert "Committed." in planner.run("log").out
    assert_sealed(planner)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["interrupt", "kill the group", "kill sessionkit alone"])
def test_a_command_that_is_stopped_during_a_slow_hook_can_be_run_again(planner, ending):
    script(planner.path / PRE_COMMIT, "touch .git/waiting; while [ -e .git/waiting ]; do sleep 0.05; done")
    planner.write({".git/plan.yaml": PLAN})
    words, waiting = ("handoff", "--file", ".git/plan.yaml"), planner.path / ".git/waiting"
    with planner.paused(words, waiting) as command:
        send = os.kill if ending == "kill sessionkit alone" else os.killpg
        send(command.pid, signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
    (planner.path / PRE_COMMIT).unlink()
    if ending == "kill the group":  # As the message asks, and as git itself would.
        assert "index.lock" in planner.attempt(*words).err
        (planner.path / ".git/index.lock").unlink()
    release = threading.Timer(0.3, waiting.unlink)
    release.start()
    planner.run(*words)
    release.join()
    assert_sealed(planner)


@pytest.mark.slow
def test_twenty_commands_at_once_lose_nothing(planner):
    planner.hand_off(PLAN)
    planner.run("start")
    texts = [f"Reason number {number}." for number in range(20)]
    kinds = (("note",), ("widen", "lib/**", "--reason"), ("note",), ("end", "--next"))
    commands = [["sessionkit", *kinds[number % 4], text] for number, text in enumerate(texts)]
    with ThreadPoolExecutor(20) as pool:
        outcomes = list(pool.map(planner.shell, commands))
    assert [outcome.text for outcome in outcomes if outcome.status] == []
    planner.run("end")
    recorded = "".join(path.read_text() for path in planner.records())
    assert [recorded.count(text) for text in texts] == [1] * 20
    assert_sealed(planner)


@pytest.mark.slow
def test_of_several_handoffs_at_once_one_is_sealed(planner):
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda _: planner.shell(["sessionkit", *HAND_OFF], PLAN), range(4)))
    assert sorted(outcome.status for outcome in outcomes) == [0, 1, 1, 1]
    assert_sealed(planner)


@pytest.mark.parametrize("name", ["journal.json", "waiting/*/*.json"])
def test_a_damaged_file_in_the_git_directory_is_named(planner, name):
    state = planner.path / ".git/sessionkit"
    path = next(state.glob(name), state / name)
    path.write_text("{")
    outcome = planner.attempt(*HAND_OFF, stdin=PLAN)
    assert outcome.status == 2
    assert outcome.err.startswith(str(path))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("linked", ["", "streams", "streams/*", "streams/*/*", "streams/*/*/ledger"])
def test_nothing_is_written_through_a_linked_folder(planner, tmp_path, linked):
    home = planner.path / ".sessionkit"
    folder, outside = next(home.glob(linked)) if linked else home, tmp_path / "outside"
    shutil.move(folder, outside)
    folder.symlink_to(outside)
    before = files_in(outside)
    # A handoff is one file, and that is not in the ledger's folder.
    writing_there = [("end",)] if linked.endswith("ledger") else [("end",), HAND_OFF]
    for words in (("end",), HAND_OFF, ("restore",)):
        outcome = planner.attempt(*words, stdin=PLAN)
        assert outcome.status != 0 or words not in writing_there
        assert "bug" not in outcome.text
    assert files_in(outside) == before


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("record", ["policy.yaml", "constraints.yaml", "streams/*/*/ledger/*.yaml"])
def test_a_linked_file_is_refused_and_never_read(planner, tmp_path, record):
    outside, home = tmp_path / "outside.yaml", planner.path / ".sessionkit"
    outside.write_text("private-word: 1\n")
    path = next(home.glob(record), home / record)
    path.unlink(missing_ok=True)
    path.symlink_to(outside)
    for is_committed in (False, True):
        if is_committed:
            planner.git("add", ".sessionkit")
            planner.git("commit", "-q", "-m", "Link")
        for words in (["check"], ["check", path]):
            refusal = planner.refused(*words)
            assert "link" in refusal.out
            assert "private-word" not in refusal.out
    for command in ("gate", "brief", "log", "restore"):
        assert "private-word" not in planner.attempt(command).text
    assert outside.read_text() == "private-word: 1\n"


def test_no_name_that_a_person_types_becomes_a_path(team):
    builder = team.found().branch("retry")
    before = set(team.root.rglob("*"))
    climbing = "../../../../../out"
    builder.run(
        "start", "planning", "--title", climbing, "--lens", climbing, "--reason", "The cause is known."
    )
    assert builder.attempt("note", "Hello", "--stream", climbing).status == 2
    builder.hand_off(PLAN)
    ours = (builder.path / ".git", builder.path / ".sessionkit/streams")
    assert [
        path for path in set(team.root.rglob("*")) - before if not any(map(path.is_relative_to, ours))
    ] == []


@pytest.mark.parametrize("field", ["stream", "follows", "stacked_on"])
def test_a_name_in_a_record_cannot_be_a_path(planner, field):
    [path] = planner.records()
    record = yaml.safe_load(path.read_text())
    holder = record["sealed"] if field == "stream" else record["sealed"]["header"]
    holder[field] = "../../../../out"
    path.write_text(yaml.safe_dump(record))
    problems = planner.refused("check").json["problems"]
    assert any(problem["rule"] == "invalid-record" and field in problem["message"] for problem in problems)
