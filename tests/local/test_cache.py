import os
from pathlib import Path

from sessionkit.local import cache
from sessionkit.local.cache import Cache
from sessionkit.local.clone import Clone


def test_a_full_cache_loses_its_oldest_entries_in_the_next_command_that_adds_one(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 256 * 3 * 4096)  # Three entries for each first two digits.
    clone = Clone(*[str(tmp_path)] * 3)
    kept = Cache(clone, "things", "1")
    for number in range(6):
        kept.put(f"aa{number}", number)
        os.utime(Path(clone.state("cache", "things", "aa", str(number))), (number, number))
    kept.put("bb0", "elsewhere")
    assert [kept.get(f"aa{number}") for number in range(6)] == list(range(6))

    cache._make_room.cache_clear()
    kept.put("aa6", 6)
    assert [kept.get(f"aa{number}") for number in range(7)] == [None, None, None, 3, 4, 5, 6]
    assert kept.get("bb0") == "elsewhere"
