from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples/handoffs"
TEST = "import unittest\nclass Retry(unittest.TestCase):\n    def test_cap(self): pass\n"


@pytest.mark.slow
def test_each_good_handoff_draws_no_warning_and_its_thin_one_draws_those_that_it_lists(team):
    builder = team.found().branch("work")
    builder.run("start", "--title", "Retry uploads")
    builder.run("end")
    steps = [
        ("synthesis", "explorer", {}),
        ("plan", "planner", {}),
        ("claims", "builder", {"src/upload/retry.py": "TRIES = 3\n", "tests/test_retry.py": TEST}),
        ("findings", "validator", {}),
        ("remediation", "builder", {"src/upload/retry.py": "TRIES = 3\nREWINDS = True\n"}),
    ]
    for kind, role, work in steps:
        if work:
            builder.commit(work)
        before = builder.git("rev-parse", "HEAD")
        for name in (f"{kind}.thin.yaml", f"{kind}.yaml"):
            builder.git("reset", "-q", "--hard", before)
            text = (EXAMPLES / name).read_text()
            listed = [line.removeprefix("# warning: ") for line in text.splitlines() if line.startswith("#")]
            outcome = builder.acting_as(role).hand_off(text, "--format", "json")
            thin = [each["message"] for each in outcome.json["problems"] if each["rule"] == "thin-handoff"]
            assert thin == listed
            assert bool(listed) == ("thin" in name)
