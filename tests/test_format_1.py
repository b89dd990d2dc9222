"""A repository that release 0.1.0 wrote, with every kind of record. Every later release must open it, whole.

Never write the bundle again, and never loosen these tests. A new format gets a bundle of its own.
"""

import shutil
from hashlib import sha256
from pathlib import Path

import pytest

import sessionkit
from sessionkit.git.repository import Repository
from sessionkit.store.streams import streams_at
from tests.team import Clone

BUNDLE = Path(__file__).parent / "fixtures/format-1.bundle"
ALL_DIGESTS = "81b26a9e5b13f917d42a4249cfc0dde0019213f5c27ec718944649150fe9c2aa"
needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="its findings are signed")


@pytest.fixture
def clone(tmp_path):
    Clone(tmp_path, "builder").git("clone", "-q", str(BUNDLE), "clone")
    return Clone(tmp_path / "clone", "builder")


def test_every_kind_of_record_is_read_with_the_digest_that_it_had(clone):
    streams = streams_at(Repository(str(clone.path)), "origin/stack")
    records = [
        record
        for stream in streams
        for record in (
            stream.header,
            *stream.handoffs,
            *stream.contracts,
            *stream.more_changes,
            *stream.lines,
        )
    ]

    assert {type(record).__name__ for record in records} == {
        *("Header", "Synthesis", "Plan", "Claims", "Findings", "Remediation", "Contract", "MoreChanges"),
        *("Opening", "Joining", "Note", "Seal", "Ending", "Widening", "Refusal", "Reversion", "Drop"),
        *("Override", "OverrideEnd", "OverrideReview", "Schedule", "Receipt"),
    }
    assert sha256("".join(sorted(record.digest for record in records)).encode()).hexdigest() == ALL_DIGESTS


def test_its_streams_stand_where_they_stood(clone):
    streams = {stream.title: stream for stream in sessionkit.read_streams(clone.path, "origin/open")}

    assert {title: stream.state for title, stream in streams.items()} == {
        "Retry uploads": "finished",
        "Write hotfix": "finished",
        "Try a queue": "finished",
        "Compress uploads": "dropped",
        "Line 38 is spelled out.": "open",
    }
    assert "src/odd \udcff\\name.txt" in streams["Retry uploads"].paths
    assert clone.run("check", "--format", "json").json["problems"] == []
    assert "A retry queue" in clone.run("why", "src/app.txt").out


@pytest.mark.slow
@needs_ssh
def test_its_validations_still_hold_after_their_base_has_moved(clone):
    verdict = clone.gate("--base", "main", "--head", "origin/stack").json
    assert (verdict["verdict"], len(verdict["streams"])) == ("pass", 2)
    clone.run("audit")


def test_its_open_stream_goes_on_in_format_2(clone):
    clone.git("switch", "-q", "open")
    in_format_1 = {file: file.read_bytes() for file in clone.records()}
    clone.edit("line 39", "thirty-nine")
    clone.run("claim", "Line 39 is spelled out too.")
    assert clone.gate().errors == {"unfinished-stream"}

    [new_file] = set(clone.records()) - set(in_format_1)
    assert "\nformat: 2\n" in new_file.read_text()
    assert all(file.read_bytes() == content for file, content in in_format_1.items())
