"""Where the index is large, commands read it early and commit without it. Nothing else may differ."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from sessionkit.discipline.layout import STREAMS
from sessionkit.gate.worktree import work_tree_of
from sessionkit.store import staging
from sessionkit.store.git import Repository
from sessionkit.store.index import Glance, is_large
from tests.team import PLAN, POLICY

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh")

BEGIN = ("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
EVENTS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "reference-transaction")


@pytest.fixture
def builder(team):
    builder = team.found().branch("retry")
    builder.run("install")
    builder.enlarge_index()
    return builder


def ran_git_commit(clone, *words):
    """Only `git commit` writes this file."""
    message = clone.path / clone.git("rev-parse", "--git-path", "COMMIT_EDITMSG")
    message.unlink(missing_ok=True)
    clone.run(*words)
    return message.exists()


def executable(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_a_whole_stream_is_committed_without_git_commit_and_passes_the_gate(builder):
    staged = builder.git("status", "--porcelain")
    assert not ran_git_commit(builder, *BEGIN)
    builder.hand_off(PLAN)
    builder.write({"src/app.txt": "retry\n"})
    builder.git("commit", "-q", "-m", "Retry", "src")
    assert not ran_git_commit(builder, "claim", "Uploads are retried on a timeout.")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    assert builder.gate().status == 0
    assert builder.git("status", "--porcelain") == staged
    assert builder.shell("git fsck --strict --no-dangling").text == ""


@pytest.mark.parametrize("init", [(), ("--object-format=sha256",)])
def test_the_commit_is_the_one_that_git_commit_makes(team, init):
    odd = {"a\tb\n.txt": "", "é/\udcff": "", ".sessionkit.txt": "", ".sessionkit/streams.md": ""}
    builder = team.found(files={**odd, ".gitattributes": "* text eol=crlf\n"}, init=init).branch("retry")
    builder.git("update-index", "--add", "--cacheinfo", f"160000,{builder.git('rev-parse', 'HEAD')},module")
    builder.git("commit", "-q", "-m", "Add a submodule")
    builder.git("config", "core.safecrlf", "warn")
    builder.plan()
    builder.enlarge_index()
    builder = builder.acting_as(**{f"GIT_{who}_DATE": "@1700000000 +0100" for who in ("AUTHOR", "COMMITTER")})

    assert not ran_git_commit(builder, *BEGIN[:3], "# Größe", *BEGIN[4:])
    ours = builder.git("reflog", "-1", "--format=%H %gs")
    message = builder.git("log", "-1", "--format=%B")
    builder.git("reset", "-q", "--soft", "HEAD^")
    builder.git("commit", "-q", "-m", message, "--", STREAMS)
    assert builder.git("reflog", "-1", "--format=%H %gs") == ours


@pytest.mark.parametrize("event", EVENTS)
def test_a_hook_of_the_users_is_run(builder, event):
    executable(builder.path / ".git/hooks" / event, "#!/bin/sh\ntouch .git/ran\n")
    builder.run("install")  # Ours goes in front of a pre-commit hook.
    assert ran_git_commit(builder, *BEGIN)
    assert (builder.path / ".git/ran").exists()


def test_a_line_added_to_our_hook_is_run(builder):
    hook = builder.path / ".git/hooks/pre-commit"
    hook.write_text(f"{hook.read_text()}echo No ticket.; exit 1\n")
    assert "No ticket." in builder.attempt(*BEGIN).err
    assert builder.records() == []


@pytest.mark.parametrize(
    ("settings", "is_hooked"),
    [
        ({"core.hooksPath": "team-hooks"}, True),
        ({"hook.lint.command": "true", "hook.lint.event": "commit-msg"}, True),
        ({"hook.lint.command": "true", "hook.lint.event": "pre-push"}, False),
    ],
)
def test_hooks_that_come_from_the_configuration_count(builder, settings, is_hooked):
    executable(builder.path / "team-hooks/post-commit", "#!/bin/sh\n")
    for key, value in settings.items():
        builder.git("config", key, value)
    assert ran_git_commit(builder, *BEGIN) == is_hooked


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_the_commit_is_signed_or_is_not_made(builder, tmp_path):
    key, signers = tmp_path / "key", tmp_path / "signers"
    settings = {"commit.gpgSign": "yes", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in {**settings, "gpg.ssh.allowedSignersFile": signers}.items():
        builder.git("config", name, str(value))
    before = builder.git("rev-parse", "HEAD"), builder.git("status", "--porcelain")

    failed = builder.attempt(*BEGIN)
    assert failed.status == 2 and "git could not commit the records" in failed.err
    assert (builder.git("rev-parse", "HEAD"), builder.git("status", "--porcelain")) == before

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"{builder.email} {key.with_suffix('.pub').read_text()}")
    assert not ran_git_commit(builder, *BEGIN)
    builder.git("verify-commit", "HEAD")


def test_a_commit_that_is_made_meanwhile_is_not_lost(builder):
    rival = "git update-ref HEAD $(git commit-tree -p HEAD -m Rival 'HEAD^{tree}')"
    # Git runs this once the index is written, and the pause lets our commit be prepared first.
    wait = "until git fsck --dangling | grep -q commit; do sleep 0.05; done"
    executable(builder.path / ".git/hooks/post-index-change", f'#!/bin/sh\nrm "$0"; {wait}; {rival}\n')

    assert builder.attempt(*BEGIN).status == 2
    assert builder.records() == []
    builder.run(*BEGIN)
    assert builder.git("log", "-2", "--format=%s").endswith("\nRival")


def test_a_refused_start_lets_go_of_the_index_and_a_locked_one_is_named(builder, monkeypatch):
    monkeypatch.setattr(staging, "_PATIENCE_SECONDS", 0.1)
    lock = builder.path / ".git/index.lock"
    assert builder.refused("start", "execution", "--title", "Retry uploads").errors
    assert not lock.exists()

    lock.touch()
    assert f"remove {lock}" in builder.attempt(*BEGIN).err
    assert lock.exists() and builder.records() == []


@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_an_interrupt_while_git_stages_leaves_nothing_behind(builder, send):
    waiting = builder.path / ".git/waiting"
    pause = "touch .git/waiting; while [ -e .git/waiting ]; do sleep 0.05; done"
    builder.git("config", "filter.slow.clean", f"[ -e .git/go ] || {{ {pause}; }}; cat")
    builder.write({".git/info/attributes": f"{STREAMS}/** filter=slow\n"})
    executable(builder.path / ".git/hooks/commit-msg", "#!/bin/sh\n")
    before = builder.git("status", "--porcelain")
    with builder.paused(BEGIN, waiting) as command:
        time.sleep(0.5)  # The command has nothing left to do but wait.
        getattr(os, send)(command.pid, signal.SIGINT)
        time.sleep(0.5)
        builder.write({".git/go": "", ".git/waiting": None})

    assert command.returncode == 130
    staging.wait_for_index(Repository(str(builder.path)))  # A git that outlived it would stage now.
    assert (builder.git("status", "--porcelain"), builder.records()) == (before, [])
    builder.run(*BEGIN)


def test_a_check_that_is_tried_at_the_start_may_use_the_index(builder):
    builder.run("start", *BEGIN[2:], "--done-when", "git add src && touch .git/added")
    assert (builder.path / ".git/added").exists()


def test_a_linked_work_tree_commits_to_its_own_branch(builder, team):
    builder.git("worktree", "add", "-q", "-b", "other", str(team.root / "other"))
    other, before = type(builder)(team.root / "other", "builder"), builder.git("rev-parse", "HEAD")
    other.enlarge_index()
    assert not ran_git_commit(other, *BEGIN)
    assert (builder.git("rev-parse", "HEAD"), builder.git("rev-parse", "other^")) == (before, before)


@pytest.mark.parametrize("how", ["git commit", "staged only", "large index"])
def test_the_brief_of_start_knows_the_new_stream_before_git_has_it(team, how):
    builder = team.found(POLICY + "poc_paths: [spikes/**]\n")
    builder.plan(title="Give main a stream to index")
    builder.run("drop", "--reason", "It was only for the index.")
    builder.push()
    builder.branch("queue")
    builder.run("start", "--poc", "--title", "Try a queue", "--reason", "It is a trial.")
    builder.commit({"spikes/queue.txt": "line\n" * 2000})
    trial = builder.run("claim", "A queue takes the uploads.", "--format", "json").json["stream"]
    if how == "large index":
        builder.enlarge_index()
    assert "Promote it" in builder.run("brief").out

    flags = ["--no-commit"] * (how == "staged only")
    assert "Promote it" not in builder.run(*BEGIN, "--from", trial, *flags).out


def test_records_that_are_only_staged_are_seen(builder):
    builder.run(*BEGIN, "--no-commit")
    assert builder.run("brief", "--format", "json").json["focus"]["mode"] == "planning"


def test_an_edit_that_git_is_told_to_overlook_is_noticed_after_a_look_that_found_none(team):
    builder = team.found()
    builder.enlarge_index()
    repo = Repository(str(builder.path))
    assert "src/app.txt" not in work_tree_of(repo).unwatched
    builder.git("update-index", "--assume-unchanged", "src/app.txt")
    assert "src/app.txt" in work_tree_of(repo).unwatched


def test_an_early_look_counts_only_while_the_index_and_head_stay(builder):
    repo, head = Repository(str(builder.path)), builder.git("rev-parse", "HEAD")
    glance = Glance(repo, "src")
    assert is_large(repo) and glance.found_nothing(head)
    assert not glance.found_nothing("0" * 40)

    builder.git("rm", "-q", "src/app.txt")
    assert not glance.found_nothing(head)
    assert not Glance(repo, "src").found_nothing(head)
