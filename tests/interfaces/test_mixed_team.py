"""A team in which some people still run an earlier release, taken from this repository's history.

Release 0.2.0 can work alongside. Release 0.1.0 cannot read format 2, and says to upgrade. Whatever either of
them has written or left pending is carried on.
"""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.interfaces.recordings import PROJECT
from tests.team import POLICY

pytestmark = pytest.mark.slow

POLICY_OF_FORMAT_1 = POLICY.replace("format: 2", "format: 1")


def checked_out(commit, folder):
    """Return a function that runs that commit's `sessionkit` in a clone, and returns the outcome."""
    command = ["git", "-c", "safe.directory=*", "archive", commit, "sessionkit", "schemas"]
    archive = subprocess.run(command, cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the release's commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(files.extractfile(member).read())

    def run(clone, *args, status=0):
        outcome = clone.acting_as(PYTHONPATH=str(folder)).shell([sys.executable, "-m", "sessionkit", *args])
        assert outcome.status == status, outcome.text
        return outcome

    return run


@pytest.fixture(scope="module")
def release_0_1(tmp_path_factory):
    return checked_out("2977b8504ccd9b80f23895c9f56534e7276d3717", tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def release_0_2(tmp_path_factory):
    return checked_out("e83c7270be7922858860dc7e43413ebc5dd8f47f", tmp_path_factory.mktemp("release"))


def formats_of(files):
    return {line for file in files for line in file.read_text().splitlines() if line.startswith("format:")}


def test_this_release_and_0_2_each_go_on_from_what_the_other_wrote(team, release_0_2):
    builder = team.found().branch("retry")
    builder.plan()
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are retried on a timeout.", "--amend")
    builder.push()
    team.clone("reviewer").review("retry", under={"+retry": "This retries for ever.\nquestion: How often?"})
    builder.pull()
    builder.edit("retry", "retry 3")
    release_0_2(builder, "claim", "It gives up after three.")
    release_0_2(builder.acting_as("other"), "finding", "It has no cap.", "--evidence", "See line 5.")
    release_0_2(builder, "note", "This note is left pending.")
    builder.run("claim", "--dispute", "F1=The caller has a deadline.")
    assert any("This note is left pending." in file.read_text() for file in builder.records())
    release_0_2(builder.acting_as("reviewer"), "accept", "Read the diff, and ran it.")

    release_0_2(builder, "gate")
    release_0_2(builder, "check")
    assert builder.gate().status == 0


def test_release_0_2_reads_a_flood_of_notes_and_a_very_large_change(team, release_0_2, monkeypatch):
    monkeypatch.setattr("sessionkit.store.records._MOST_LINES_PER_FILE", 2)
    monkeypatch.setattr("sessionkit.store.records._MOST_FINGERPRINTS_PER_FILE", 2)
    builder = team.found().branch("many")
    builder.run("start", "execution", "--title", "Add files", "--reason", "It is small.")
    texts = [f"Note {number}" for number in range(3)]
    for text in texts:
        builder.run("note", text)
    builder.commit({f"src/{number}": "new\n" for number in range(3)})
    builder.run("claim", "Three files are added.")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    assert {file.parent.name for file in builder.records()} == {"changes", "handoffs", "ledger"}
    assert formats_of(builder.records("*-notes-*")) == {"format: 2"}
    release_0_2(builder, "gate")
    notes = release_0_2(builder, "log", "--kind", "note", "--format", "json").json["lines"]
    assert sorted(note["text"] for note in notes) == texts


def test_a_stream_that_release_0_1_began_goes_on_in_format_2_and_that_release_is_told_to_upgrade(
    team, release_0_1
):
    builder = team.found(POLICY_OF_FORMAT_1).branch("retry")
    builder.edit("line 5", "retry")
    release_0_1(builder, "claim", "Uploads are retried on a timeout.")
    release_0_1(builder, "note", "This note is left pending.")
    in_format_1 = {file: file.read_bytes() for file in builder.records()}
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran it.")

    assert builder.gate().status == 0
    assert "This note is left pending." in builder.run("log").out
    assert all(file.read_bytes() == content for file, content in in_format_1.items())
    assert formats_of(in_format_1) == {"format: 1"}
    assert formats_of(set(builder.records()) - set(in_format_1)) == {"format: 2"}
    assert "Upgrade sessionkit" in release_0_1(builder, "gate", status=1).text


def test_under_a_policy_of_format_2_release_0_1_writes_nothing_and_is_told_to_upgrade(team, release_0_1):
    builder = team.found().branch("retry")
    builder.edit("line 5", "retry")
    assert "Upgrade sessionkit" in release_0_1(builder, "claim", "Uploads are retried.", status=1).text
    assert builder.records() == []
