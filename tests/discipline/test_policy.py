import pytest

from sessionkit.discipline.handoffs import Lens
from sessionkit.discipline.policy import Checker, Policy, Routine, Signatures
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


@pytest.mark.parametrize(
    ("pattern", "obeyed", "read"),
    [
        ("docs/**", "docs/conftest.py", "docs/testing.md"),
        ("docs/**", "docs/conf.py", "docs/conf.md"),
        ("docs/**", "docs/requirements.txt", "docs/notes.txt"),
        ("docs/**", "docs/test_examples.py", "docs/test_plan.md"),
        ("tests/**", "tests/conftest.py", "tests/test_upload.py"),
        ("*.md", "AGENTS.md", "README.md"),
        ("*.md", "claude.md", "docs/claude.md"),
        ("*.md", "web/CLAUDE.local.md", "web/NOTES.md"),
        ("*.md", ".claude/agents/reviewer.md", "docs/agents/reviewer.md"),
        ("*.md", "src/prompts/system.md", "docs/prompts.md"),
        ("*.yaml", ".sessionkit/constraints.yaml", "docs/glossary.yaml"),
        (".github/**", ".github/CODEOWNERS", ".github/FUNDING.yml"),
    ],
)
def test_a_wide_pattern_exempts_nothing_that_steers(pattern, obeyed, read):
    policy = Policy(exempt=(pattern,))
    assert policy.governs(obeyed) and not policy.governs(read)
    assert not Policy(exempt=(pattern, obeyed)).governs(obeyed)


def test_nor_does_it_exempt_what_a_checker_runs_or_pins():
    checker = Checker("links", "python ./docs/check.py docs/index.md && docs/spell", pins=("docs/links/*",))
    policy = Policy(exempt=("docs/**",), checkers=(checker,))
    assert all(map(policy.governs, ["docs/check.py", "docs/spell", "docs/links/ignored.txt"]))
    assert not any(map(policy.governs, ["docs/other.py", "docs/index.md"]))


@pytest.mark.parametrize(
    "path",
    [".github/workflows/ci.yml", ".github/actions/sessionkit/action.yml", ".forgejo/workflows/ci.yml"],
)
def test_no_policy_frees_a_workflow(path):
    assert Policy(govern=("src/**",)).governs(path) and Policy(exempt=(path,)).governs(path)


@pytest.mark.parametrize(
    ("pattern", "is_routine"),
    [("**", False), ("*.yml", False), (".github/**", False), (".github/workflows/*", True), ("ci.yml", True)],
)
def test_a_workflow_is_routine_only_where_the_policy_names_it(pattern, is_routine):
    policy = Policy(routine=(Routine(("bot",), (pattern,)),))
    assert policy.is_routine("bot", ".github/workflows/ci.yml") == is_routine


def test_a_lens_holds_on_the_exempt_and_routine_paths_that_it_names():
    policy = Policy(
        exempt=("docs/**",),
        routine=(Routine(("bot",), ("*.lock",)),),
        lenses=(Lens("legal", ("docs/terms.md", "licences.lock")), Lens("always")),
    )
    assert policy.governs("docs/terms.md") and not policy.governs("docs/guide.md")
    assert policy.is_routine("bot", "deps.lock") and not policy.is_routine("bot", "licences.lock")
