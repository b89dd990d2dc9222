"""A change's size counts only what a person must read."""

import pytest

from tests.team import POLICY

FORTY_LINES = "line\n" * 40
MARKS = {".gitattributes": "api/** linguist-generated\napi/hand.py -linguist-generated\n"}
MARKS["lib/.gitattributes"] = "*.js linguist-vendored=true\n"


@pytest.mark.slow_after(3)
@pytest.mark.parametrize(
    ("path", "counts"),
    [
        ("tests/test_app.py", False),
        ("src/app.py", True),
        ("api/client.py", False),
        ("api/hand.py", True),
        ("lib/deep/x.js", False),
        ("x.js", True),
        ("uv.lock", False),
        ("web/package-lock.json", False),
        ("go.sum", False),
        ("src/lock.py", True),
        (".github/workflows/test.yml", True),
    ],
)
def test_what_counts_toward_a_plan_and_that_all_of_it_needs_a_review(team, path, counts):
    builder = team.found(POLICY, MARKS).branch("work")
    builder.commit({path: FORTY_LINES})
    assert ("start planning" in builder.run("brief").out) == counts
    assert builder.attempt("claim", "Retry a failed upload once.").status == counts
    if not counts:
        assert builder.gate().errors == {"unfinished-stream"}
        builder.acting_as("reviewer").run("accept", "Read the diff and ran it.")
        assert builder.gate().status == 0


def test_a_change_cannot_mark_its_own_files(team):
    builder = team.found().branch("work")
    builder.commit({"src/app.py": FORTY_LINES, ".gitattributes": "* linguist-generated\n"})
    assert builder.refused("claim", "Retry a failed upload once.").errors == {"undeclared-skip"}
