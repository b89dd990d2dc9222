from pathlib import Path

from tests.team import Clone

EXAMPLE = Path(__file__).parents[2] / "examples/agents"


def test_agents_take_a_change_through_a_finding_to_main(tmp_path):
    outcome = Clone(tmp_path, "developer").shell(["sh", str(EXAMPLE / "run.sh"), "scratch"])
    assert outcome.status == 0, outcome.text

    remote = Clone(tmp_path / "scratch/remote.git", "developer")
    assert "world" in remote.git("show", "main:greet.sh")
    files = remote.git("ls-tree", "-r", "--name-only", "main").split()
    kinds = [Path(name).name.split("-")[1] for name in files if "/handoffs/" in name]
    assert kinds == ["plan", "claims", "findings", "remediation", "findings"]
