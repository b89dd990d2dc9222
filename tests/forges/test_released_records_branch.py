"""A records branch that release 0.2.0 wrote, for one squashed pull request. Never write the bundle again."""

from pathlib import Path

from tests.team import Clone

BUNDLE = Path(__file__).parents[1] / "fixtures/records-branch-0.2.0.bundle"


def test_it_still_explains_a_line_and_its_landing(tmp_path):
    Clone(tmp_path, "reader").git("clone", "-q", str(BUNDLE), "clone")
    reader = Clone(tmp_path / "clone", "reader")

    why = reader.run("why", "src/app.txt:7").out
    for words in ("/pull/1", "Cap the retries.", "Capped at two.", "Approved by @reviewer."):
        assert words in why
    landing = reader.run("audit", "--format", "json").json["landings"][0]
    assert landing["outcome"] == "gated"
    assert [approval["by"] for approval in landing["approvals"]] == ["@reviewer"]
