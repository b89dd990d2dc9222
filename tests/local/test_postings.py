import random

import pytest

from sessionkit.local.cache import Cache
from sessionkit.local.postings import Lost, Postings


def opened(folder):
    return Postings(Cache(str(folder), "index", "1"))


def test_any_series_of_updates_gives_what_a_set_would(tmp_path):
    rng, held = random.Random(5), set()
    for step in range(60):  # The lists grow long, and then short again.
        removed = rng.sample(sorted(held), min(len(held), 4 if step < 30 else 40))
        added = [(f"key{rng.randrange(12)}\udcff", f"entry{rng.randrange(60)}") for _ in range(20)]
        opened(tmp_path).update([str(step)], removed, added)
        held = held.difference(removed).union(added)
        index = opened(tmp_path)
        assert index.label == [str(step)]
        for key in (f"key{number}\udcff" for number in range(12)):
            assert list(index.entries(key)) == sorted((entry for k, entry in held if k == key), reverse=True)


def test_a_part_from_another_state_is_never_believed(tmp_path):
    opened(tmp_path).update(["one"], [], [("key", "a")])
    reader = opened(tmp_path)
    opened(tmp_path).update(["two"], [], [("key", "b")])
    with pytest.raises(Lost):
        list(reader.entries("key"))
