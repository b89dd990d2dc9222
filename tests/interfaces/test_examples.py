"""Each script stops at a command that fails, and at a refusal that does not come."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.interfaces.recordings import assert_text, without_days, without_ids, without_places
from tests.team import Clone

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")


def run(request, name, folder):
    """What it printed, on one line, and the remote. The script's own identities apply."""
    script = ["sh", EXAMPLES / name / "run.sh", folder / "scratch"]
    done = subprocess.run(script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    clones = [Clone(each.parent, "reader") for each in folder.glob("scratch/*/.git")]
    shown = without_days(without_ids(without_places(done.stdout, folder), *clones))
    shown = re.sub(r" +\d+ s  ", " <time>  ", shown)
    assert_text(request, f"example-{name}.txt", re.sub(r"(?m) +$", "", shown))  # Git pads a server's lines.
    return " ".join(done.stdout.split()), Clone(folder / "scratch/remote.git", "reader")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signed_team(request, tmp_path):
    output, remote = run(request, "signed-team", tmp_path)
    assert all(rule in output for rule in ("session-not-fresh", "unsigned-record", "unfinished-stream"))
    assert remote.git("show", "main:greeting.txt") == "Hello"


@pytest.mark.slow
def test_monorepo(request, tmp_path):
    output, remote = run(request, "monorepo", tmp_path)
    assert ("security lens" in output, "Checker api passed" in output) == (True, True), output
    assert remote.git("show", "main:api/auth/session.conf") == "minutes=480"


@pytest.mark.slow
def test_hotfix(request, tmp_path):
    output, remote = run(request, "hotfix", tmp_path)
    assert "Every payment fails" in output.partition("== 09:00")[2]
    assert remote.git("show", "main:checkout.sh") == "bank=new.example.com"
    assert remote.git("grep", "-l", "review-override", "main")


@pytest.mark.slow
def test_agents_take_a_change_through_a_finding_to_main(request, tmp_path):
    _, remote = run(request, "agents", tmp_path)
    assert "world" in remote.git("show", "main:greet.sh")
    files = remote.git("ls-tree", "-r", "--name-only", "main").split()
    kinds = [Path(name).name.split("-")[1] for name in files if "/handoffs/" in name]
    assert kinds == ["plan", "claims", "findings", "remediation", "findings"]
