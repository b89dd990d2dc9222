"""Each script stops at a command that fails, and at a refusal that does not come."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.team import Clone

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")


def run(name, folder):
    """What it printed, on one line, and the remote. The script's own identities apply."""
    script = ["sh", EXAMPLES / name / "run.sh", folder / "scratch"]
    done = subprocess.run(script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return " ".join(done.stdout.split()), Clone(folder / "scratch/remote.git", "reader")


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_signed_team(tmp_path):
    output, remote = run("signed-team", tmp_path)
    assert all(rule in output for rule in ("session-not-fresh", "unsigned-record", "unfinished-stream"))
    assert remote.git("show", "main:greeting.txt") == "Hello"


def test_monorepo(tmp_path):
    output, remote = run("monorepo", tmp_path)
    assert ("security lens" in output, "Checker api passed" in output) == (True, True), output
    assert remote.git("show", "main:api/auth/session.conf") == "minutes=480"


def test_hotfix(tmp_path):
    output, remote = run("hotfix", tmp_path)
    assert "Every payment fails" in output.partition("== 09:00")[2]
    assert remote.git("show", "main:checkout.sh") == "bank=new.example.com"
    assert remote.git("grep", "-l", "review-override", "main")
