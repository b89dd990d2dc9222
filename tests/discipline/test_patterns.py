import random

import pytest
from pathspec import GitIgnoreSpec

from sessionkit.discipline.patterns import fixed_part, is_valid, matches, overlap


@pytest.mark.parametrize(
    ("pattern", "place"),
    [("src/upload/**", "src/upload"), ("/src/a.py", "src/a.py"), ("*.md", ""), (r"app/\[id\]/*", "app/[id]")],
)
def test_a_place_ends_at_the_first_wildcard(pattern, place):
    assert fixed_part(pattern) == place


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/**", "src/upload/**", True),
        ("src/upload/", "src/upload/retry.py", True),
        ("src/upload/**", "/src/upload", True),
        ("*.sql", "db/**", True),
        ("db/**/*.sql", "db/old/**", True),
        ("**", "src/a.py", True),
        ("src/upload/**", "src/uploader/**", False),
        ("db/**", "src/**", False),
        ("src/*.py", "src/*.js", False),
        ("*.sql", "src/a.py", False),
    ],
)
def test_two_patterns_overlap_when_a_path_could_match_both(one, other, expected):
    assert overlap((one,), other) == overlap((other,), one) == expected


def test_sparing_pathspec_changes_no_answer():
    chance, names = random.Random(1), ["a", "b", "a.py", "ab", "é", ".a", "*"]

    def path(parts):
        return "/".join(chance.choices(parts, k=chance.randint(1, 3)))

    for _ in range(1500):
        patterns = tuple(
            chance.choice(["", "", "", "/", "!"])
            + path([*names, "**", "*.py", "a*"])
            + chance.choice(["", "/"])
            for _ in range(chance.randint(0, 3))
        )
        spec = GitIgnoreSpec.from_lines(patterns)
        assert all(map(is_valid, patterns))
        for tried in [path(names) for _ in range(8)]:
            assert matches(patterns, tried) == spec.match_file(tried), (patterns, tried)
