import random
import sqlite3

import pytest

from sessionkit.local import postings
from sessionkit.local.clone import Clone
from sessionkit.local.postings import Entry, Postings, Revision

ONE = Entry("2026", "one", "")


@pytest.fixture
def clone(tmp_path):
    return Clone(*[str(tmp_path)] * 3)


def opened(clone, label, stale, added, name="main"):
    return Postings(clone, name, label, lambda known: Revision(stale if known else None, added))


def test_any_series_of_updates_gives_what_a_set_would(clone, monkeypatch):
    monkeypatch.setattr("sessionkit.local.postings._FIRST_PAGE", 4)
    rng, held = random.Random(5), set()
    keys = [f"key{number}\udcff" for number in range(3)]
    for step in range(40):  # The lists grow past a page, and then short again.
        stale = [f"folder{rng.randrange(60)}" for _ in range(10)]
        added = [
            (rng.choice(keys), Entry(str(rng.randrange(9)), folder, "")) for folder in stale if step < 25
        ]
        index = opened(clone, str(step), stale, added)
        held = {(key, entry) for key, entry in held if entry.folder not in stale}.union(added)
        for key in keys:
            assert list(index.entries(key)) == sorted((entry for k, entry in held if k == key), reverse=True)


def test_a_folder_under_many_keys_with_the_prefix_is_listed_once(clone):
    two, other = Entry("2025", "twö", ""), Entry("2027", "other", "")
    added = [(f"in:é/{number}\udcff", ONE) for number in range(100)]
    added += [("in:é", two), ("in:é0", other), ("in:é.txt", other)]
    assert list(opened(clone, "one", [], added).entries("in:é", "in:é/")) == [ONE, two]


def test_where_another_command_holds_the_index_it_is_built_in_memory(clone, tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "_PATIENCE_SECONDS", 0)
    assert list(opened(clone, "one", [], [("key", ONE)]).entries("key")) == [ONE]
    other = sqlite3.connect(next(tmp_path.rglob("*.sqlite")))
    other.execute("BEGIN EXCLUSIVE")
    assert list(opened(clone, "two", [], [("new", ONE)]).entries("new")) == [ONE]
    other.close()
    assert list(opened(clone, "one", [], []).entries("key")) == [ONE]


def test_only_the_newest_indexes_are_kept(clone, tmp_path):
    for number in range(11):
        assert list(opened(clone, "one", [], [("key", ONE)], f"branch{number}").entries("key")) == [ONE]
    assert len(list(tmp_path.rglob("*.sqlite"))) == 8
