import shutil
from pathlib import Path

import pytest

from sessionkit.brief import catalogue
from sessionkit.brief.catalogue import Catalogue
from sessionkit.discipline.layout import STREAMS
from sessionkit.git.repository import Repository
from sessionkit.git.trees import all_versions
from sessionkit.store.outlines import outlines
from sessionkit.store.streams import streams_at
from tests.brief.stages import accepted_fix, planned
from tests.team import Clone

KEYS = ("all", "open", "shipped", "in:", "in:src", "in:src/0.txt", "in:src/2.txt", "over:src")


def listing(clone, revision):
    repo = Repository(clone.path)
    index = Catalogue(repo, "main", repo.commit(revision))
    return {key: list(index.entries(key)) for key in KEYS}


@pytest.mark.slow
def test_the_index_follows_the_branch_by_its_differences_and_equals_one_built_afresh(team, monkeypatch):
    builder = team.found()
    for number in range(3):
        builder.commit({f"src/{number}.txt": "new\n"})
        builder.run("claim", f"Add file number {number}")
        builder.acting_as("reviewer").run("accept", "Read it and ran it")
        builder.push()
    builder.plan()
    cache = builder.path / ".git/sessionkit/cache"
    revisions = ["HEAD~7", "HEAD~3", "HEAD~9", "HEAD~2", "HEAD", "HEAD~11", "HEAD~1"]
    afresh = {}
    for revision in revisions:
        shutil.rmtree(cache, ignore_errors=True)
        afresh[revision] = listing(builder, revision)
    assert [len(afresh["HEAD"][key]) for key in KEYS] == [4, 1, 3, 4, 4, 1, 1, 1]
    assert [len(afresh["HEAD~3"][key]) for key in KEYS] == [3, 1, 2, 3, 3, 1, 1, 0]
    assert {revision: listing(builder, revision) for revision in revisions} == afresh

    indexed, keys_of = [], catalogue.keys_of
    monkeypatch.setattr(
        catalogue, "keys_of", lambda stream: indexed.append(stream.header.title) or keys_of(stream)
    )
    listing(builder, "HEAD~1")
    assert indexed == []
    listing(builder, "HEAD")
    assert set(indexed) == {"Retry uploads"}

    for part in cache.glob("catalogue-*/*"):
        part.write_bytes(part.read_bytes()[:5000])
    assert listing(builder, "HEAD") == afresh["HEAD"]


def test_the_index_lists_a_stream_as_open_until_it_is_finished(team):
    builder = accepted_fix(team)
    for revision, state in (("HEAD~1", "open"), ("HEAD", "shipped"), ("HEAD~1", "open")):
        keys = [key for key, entries in listing(builder, revision).items() if entries]
        assert keys == ["all", state, "in:", "in:src"]


def outlined(clone):
    """Return the titles of the streams that had an outline at any commit, after checking its keys."""
    repo, compared = Repository(str(clone.path)), set()
    for commit in clone.git("rev-list", "--all").split():
        for folder, seen in outlines(repo, all_versions(repo, commit, STREAMS)):
            if seen:
                [stream] = streams_at(repo, commit, [folder])
                assert set(catalogue.keys_of_outline(folder, seen)) == set(catalogue.keys_of(stream))
                compared.add(stream.header.title)
    return compared


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("format", [2, 1])
def test_an_outline_agrees_with_parsing_on_every_kind_of_record(tmp_path, format):
    bundle = Path(__file__).parents[1] / f"fixtures/format-{format}.bundle"
    Clone(tmp_path, "builder").git("clone", "-q", str(bundle), "clone")
    assert outlined(Clone(tmp_path / "clone", "builder"))


@pytest.mark.slow
def test_what_the_commands_write_has_an_outline_once_it_is_finished(team):
    builder = planned(team)
    reviewer = builder.acting_as("reviewer")
    builder.edit("line 7", "retry")
    builder.run("claim", "Uploads are retried.")
    reviewer.run("finding", "It retries for ever.", "--evidence", "The loop has no counter.")
    builder.edit("line 9", "cap")
    builder.run("claim", "Three tries at most.")
    assert outlined(builder) == set()
    reviewer.run("accept", "Read it and ran it")
    assert outlined(builder) == {"Retry uploads"}
