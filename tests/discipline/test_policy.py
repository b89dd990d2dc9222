import pytest

from sessionkit.discipline.policy import Policy, Signatures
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


@pytest.mark.parametrize("written", ["docs/signers", "./docs/signers"])
def test_the_allowed_signers_are_governed_however_their_path_is_written(written):
    policy = Policy(exempt=("docs/**",), signatures=Signatures(allowed_signers=written))
    assert policy.governs("docs/signers")
    assert not policy.governs("docs/guide.md")


def test_the_mailmap_is_governed_where_it_says_who_is_an_operator():
    assert Policy(govern=("src/**",), operators=("operator@example.com",)).governs(".mailmap")
    assert not Policy(govern=("src/**",)).governs(".mailmap")
