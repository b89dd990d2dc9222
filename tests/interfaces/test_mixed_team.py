"""A team in which some people still run release 0.1.0, taken from this repository's history."""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.interfaces.recordings import PROJECT
from tests.team import POLICY

RELEASE = "2977b8504ccd9b80f23895c9f56534e7276d3717"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs the release's `sessionkit` as a person, and returns the outcome."""
    words = ["git", "-c", "safe.directory=*", "archive", RELEASE, "sessionkit", "schemas"]
    archive, folder = (
        subprocess.run(words, cwd=PROJECT, capture_output=True),
        tmp_path_factory.mktemp("release"),
    )
    if archive.returncode:
        pytest.skip("this checkout lacks the release's commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())
    return lambda clone, *args: clone.acting_as(PYTHONPATH=str(folder)).shell(
        [sys.executable, "-m", "sessionkit", *args]
    )


def test_under_format_1_each_reads_and_goes_on_from_what_the_other_wrote(team, released):
    builder = team.found(POLICY).branch("retry")
    assert "no command called review" in released(builder, "review").err
    builder.plan()
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are retried on a timeout.", "--amend")
    builder.push()
    team.clone("reviewer").review("retry", under={"+retry": "This retries for ever.\nquestion: How often?"})
    builder.pull()
    builder.edit("retry", "retry 3")
    assert released(builder, "claim", "It gives up after three.").status == 0
    assert (
        released(builder.acting_as("other"), "finding", "It has no cap.", "--evidence", "See line 5.").status
        == 0
    )
    builder.run("claim", "--dispute", "F1=The caller has a deadline.")
    assert released(builder.acting_as("reviewer"), "accept", "Read the diff, and ran it.").status == 0

    assert (released(builder, "gate").status, released(builder, "check").status, builder.gate().status) == (
        0,
        0,
        0,
    )


def test_under_format_2_the_release_says_to_upgrade(team, released):
    builder = team.found(POLICY).branch("retry")
    builder.edit("line 5", "retry")
    outcome = released(builder, "claim", "Uploads are retried on a timeout.")
    assert (outcome.status, "Upgrade sessionkit" in outcome.text, builder.records()) == (1, True, [])
