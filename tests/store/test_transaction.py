"""Committing records beside the user's own settings, hooks and work trees."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from sessionkit import read_streams
from sessionkit.discipline.layout import STREAMS
from sessionkit.git import index
from sessionkit.git.repository import Repository
from tests.team import POLICY, once

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs sh")

BEGIN = ("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")


@once
def with_hooks_installed(team):
    builder = team.found().branch("retry")
    builder.run("install")
    return builder


@pytest.fixture
def builder(team):
    return with_hooks_installed(team)


def executable(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_a_line_added_to_our_hook_is_run(builder):
    hook = builder.path / ".git/hooks/pre-commit"
    hook.write_text(f"{hook.read_text()}echo No ticket.; exit 1\n")
    assert "No ticket." in builder.attempt(*BEGIN).err
    assert builder.records() == []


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
    builder.run(*BEGIN)
    builder.git("verify-commit", "HEAD")


def test_a_refused_start_lets_go_of_the_index_and_a_locked_one_is_named(builder, monkeypatch):
    monkeypatch.setattr(index, "_PATIENCE_SECONDS", 0.1)
    lock = builder.path / ".git/index.lock"
    assert builder.refused("start", "execution", "--title", "Retry uploads").errors
    assert not lock.exists()

    lock.touch()
    assert f"remove {lock}" in builder.attempt(*BEGIN).err
    assert lock.exists() and builder.records() == []


@pytest.mark.slow
@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_an_interrupt_while_git_stages_leaves_nothing_behind(builder, send):
    paused = builder.path / ".git/paused"
    pause = "touch .git/paused; while [ -e .git/paused ]; do sleep 0.05; done"
    builder.git("config", "filter.slow.clean", f"[ -e .git/go ] || {{ {pause}; }}; cat")
    builder.write({".git/info/attributes": f"{STREAMS}/** filter=slow\n"})
    executable(builder.path / ".git/hooks/commit-msg", "#!/bin/sh\n")
    before = builder.git("status", "--porcelain")
    with builder.paused(BEGIN, paused) as command:
        time.sleep(0.5)  # The command has nothing left to do but wait.
        getattr(os, send)(command.pid, signal.SIGINT)
        time.sleep(0.5)
        builder.write({".git/go": "", ".git/paused": None})

    assert command.returncode == 130
    index.wait_for_index(Repository(str(builder.path)))  # A git that outlived it would stage now.
    assert (builder.git("status", "--porcelain"), builder.records()) == (before, [])
    builder.run(*BEGIN)


def test_a_check_that_is_tried_at_the_start_may_use_the_index(builder):
    builder.run("start", *BEGIN[2:], "--done-when", "git add src && touch .git/added")
    assert (builder.path / ".git/added").exists()


def test_a_linked_work_tree_commits_to_its_own_branch(builder, team):
    builder.git("worktree", "add", "-q", "-b", "other", str(team.root / "other"))
    other, before = type(builder)(team.root / "other", "builder"), builder.git("rev-parse", "HEAD")
    other.run(*BEGIN)
    assert (builder.git("rev-parse", "HEAD"), builder.git("rev-parse", "other^")) == (before, before)


@once
def with_a_trial_to_promote(team):
    builder = team.found(POLICY + "poc_paths: [spikes/**]\n")
    builder.plan(title="Give main a stream to index")
    builder.run("drop", "--reason", "It was only for the index.")
    builder.push()
    builder.branch("queue")
    builder.run("start", "--poc", "--title", "Try a queue", "--reason", "It is a trial.")
    builder.commit({"spikes/queue.txt": "line\n" * 2000})
    builder.run("claim", "A queue takes the uploads.")
    assert "Promote it" in builder.run("brief").out
    return builder


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--no-commit"]], ids=["git commit", "staged only"])
def test_the_brief_of_start_knows_the_new_stream_before_git_has_it(team, flags):
    builder = with_a_trial_to_promote(team)
    [trial] = (stream.name for stream in read_streams(builder.path) if stream.title == "Try a queue")
    assert "Promote it" not in builder.run(*BEGIN, "--from", trial, *flags).out


def test_records_that_are_only_staged_are_seen(builder):
    builder.run(*BEGIN, "--no-commit")
    assert builder.run("brief", "--format", "json").json["focus"]["mode"] == "planning"
