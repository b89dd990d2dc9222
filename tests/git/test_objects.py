"""Reading objects and trees through the one git that stays open."""

import os
import signal

import pytest

from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions
from tests.team import APP, POLICY, once


@pytest.fixture
def builder(team):
    return team.found()


def test_it_sees_commits_and_packs_that_were_made_after_it_started(builder):
    repo = Repository(builder.path)
    before = repo.commit("HEAD")
    builder.commit({"src/app.txt": "new\n"})
    builder.git("gc", "-q", "--prune=now")
    assert (repo.commit("HEAD^"), repo.content("HEAD:src/app.txt")) == (before, b"new\n")


@pytest.mark.parametrize(
    "name",
    ["@{upstream}@{9}", "HEAD@{99}", "no such name", "HEAD\nHEAD", "HEAD:src", "", "x" * 99999],
    ids=lambda name: name[:20],
)
def test_a_name_that_means_no_commit_does_not_spoil_the_next_answer(builder, name):
    repo = Repository(builder.path)
    assert repo.commit(name) is None
    assert repo.content("HEAD:src/app.txt") == APP.encode()


def test_an_object_past_the_limit_is_not_read_and_those_after_it_are(builder):
    names = ["HEAD:src/app.txt", "HEAD:missing", "HEAD:.sessionkit/policy.yaml"]
    blobs = dict(Repository(builder.path).reader.read(names, most_bytes=len(POLICY)))
    assert {name: blob.content for name, blob in blobs.items()} == {names[0]: None, names[2]: POLICY.encode()}


def test_more_questions_and_answers_than_a_pipe_holds(builder):
    builder.commit({f"many/{number}": f"{number}\n" * 500 for number in range(400)})
    names = [f"HEAD{'^0' * 100}:many/{number}" for number in range(400)]
    assert list(Repository(builder.path).objects(names).values()) == [
        b"%d\n" % number * 500 for number in range(400)
    ]


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_a_git_that_dies_is_replaced_and_none_outlives_its_repository(builder):
    repo = Repository(builder.path)
    head = repo.commit("HEAD")
    repo.reader._git.send_signal(signal.SIGKILL)
    repo.reader._git.wait()
    assert repo.commit("HEAD") == repo.commit("main") == head

    git = repo.reader._git
    del repo
    assert git.poll() is not None


@once
def with_every_kind_of_entry(team, hashing):
    files = {"a/b/c": "1", "a/b.c": "2", "a-b": "3", "a/é\n\t x": "4", "run": "5"}
    builder = team.found(files=files, init=[f"--object-format={hashing}"])
    blob, head = builder.git("rev-parse", "HEAD:run", "HEAD").split()
    for entry in (f"100755,{blob},run", f"120000,{blob},a/link", f"160000,{head},module"):
        builder.git("update-index", "--add", "--cacheinfo", entry)
    builder.git("commit", "-q", "-m", "Add every kind of entry")
    return builder


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
@pytest.mark.parametrize("under", [(), ("a",), ("a/b", "run", "module", "no/such", "src/app.txt/below")])
def test_versions_are_those_that_git_lists(team, hashing, under):
    builder = with_every_kind_of_entry(team, hashing)
    rows = [
        row.split("\t", 1)
        for row in builder.git("ls-tree", "-r", "-z", "HEAD", "--", *under).split("\0")[:-1]
    ]
    listed = [(path, " ".join(about.split()[::2])) for about, path in rows]
    assert list(versions(Repository(builder.path), "HEAD", *under).items()) == listed != []
