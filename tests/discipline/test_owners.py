"""CODEOWNERS, as each kind of forge reads it."""

import pytest

from sessionkit.discipline.owners import Owners


@pytest.mark.parametrize(
    ("text", "path", "on_github", "on_gitea"),
    [
        ("pay/ @ann", "src/pay/a.py", "@ann", ""),
        ("pay/.* @ann", "pay/a.py", "", "@ann"),
        ("/pay @Ann @org/Team", "pay", "@ann @org/team", "@ann @org/team"),
        ("a.py @ann\na.py @bob", "a.py", "@bob", "@ann @bob"),
        ("a.py @ann # @bob\r\n", "a.py", "@ann", "@ann"),
        ("my\\ file\t@ann", "my file", "@ann", "@ann"),
        ("a.py @ann", "A.py", "", ""),
    ],
)
def test_each_forge_has_its_own_dialect(text, path, on_github, on_gitea):
    for dialect, expected in [("github", on_github), ("gitea", on_gitea)]:
        owners = Owners("CODEOWNERS", text, dialect)
        assert (" ".join(owners.of(path)), owners.unreadable) == (expected, [])


def test_on_github_a_later_line_can_leave_a_path_without_an_owner_and_a_star_stops_at_a_folder():
    owners = Owners("CODEOWNERS", "* lead@example.com\n/vendor/\ndocs/* @ann\n", "github")
    assert [owners.of(path) for path in ("a", "vendor/a", "docs/a", "docs/api/a")] == [
        ("lead@example.com",),
        (),
        ("@ann",),
        ("lead@example.com",),
    ]


def test_on_gitea_a_pattern_may_be_turned_round_and_a_backslash_is_doubled():
    owners = Owners("CODEOWNERS", "!docs/.* ann\n.*\\\\.go @bob\n", "gitea")
    assert [owners.of(path) for path in ("a.go", "docs/a.go", "docs/ago")] == [
        ("@ann", "@bob"),
        ("@bob",),
        (),
    ]


@pytest.mark.parametrize(
    ("dialect", "line", "words"),
    [
        ("github", "!docs/ @ann", "cannot read the pattern"),
        ("github", "[Docs] @ann", "cannot read the pattern"),
        ("github", "docs/ ann", "ann is no owner"),
        ("github", "docs/ @ann, @bob", "@ann, is no owner"),
        ("gitea", "*.md @ann", "regular expression"),
        ("gitea", "docs/.*", "has no owner"),
        ("gitea", "docs/.* ann@example.com", "is no owner"),
    ],
)
def test_a_line_that_the_forge_would_skip_is_named(dialect, line, words):
    ((number, cause),) = Owners("CODEOWNERS", f"# Owners\n\n{line}\na @ann\n", dialect).unreadable
    assert number == 3 and words in cause


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_line_end_will_do(line_end):
    assert Owners("CODEOWNERS", f"# Owners{line_end}* @ann{line_end}", "github").of("a.py") == ("@ann",)
