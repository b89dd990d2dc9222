import pytest

from sessionkit.discipline.patterns import fixed_part, overlap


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
