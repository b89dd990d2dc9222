import pytest

from sessionkit.store.documents import read_document


@pytest.mark.parametrize(
    ("one_text", "listed"),
    [
        ("protect: main, develop", "protect: [main, release/*]"),
        ("protect: [main develop]", "protect: main"),
        ("operators: a@example.com, b@example.com", "operators: a@example.com"),
        ("operators: [Operator <a@example.com>]", "operators: [a@example.com, b@example.com]"),
        ("routine: [{by: a b, paths: x}]", "routine: [{by: 'dependabot[bot]', paths: x}]"),
    ],
)
def test_names_run_together_would_match_nothing_and_are_refused(one_text, listed):
    [problem] = read_document(f"format: 1\n{one_text}\n".encode(), "policy.yaml", "policy").problems
    assert (problem.line, "a list" in problem.message) == (2, True)
    assert read_document(f"format: 1\n{listed}\n".encode(), "policy.yaml", "policy").problems == ()
