"""A repository of format 2, with every kind of record. Every later release must open it, whole.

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

BUNDLE = Path(__file__).parent / "fixtures/format-2.bundle"
ALL_DIGESTS = "dfb8b195771f6219b388928667379bf18dce07964938ebd48fa01c1ce3341831"


@pytest.fixture
def clone(tmp_path):
    Clone(tmp_path, "builder").git("clone", "-q", str(BUNDLE), "clone")
    return Clone(tmp_path / "clone", "builder")


def test_every_kind_of_record_is_read_with_the_digest_that_it_had(clone):
    streams = streams_at(Repository(str(clone.path)), "origin/open")
    records = [
        record
        for stream in streams
        for record in (*stream.handoffs, *stream.contracts, *stream.more_changes, *stream.lines)
    ]

    assert {type(record).__name__ for record in records} == {
        *("Synthesis", "Plan", "Claims", "Findings", "Remediation", "Contract", "MoreChanges"),
        *("Opening", "Joining", "Note", "Seal", "Ending", "Widening", "Refusal", "Reversion", "Drop"),
        *("Override", "OverrideEnd", "OverrideReview", "Schedule", "Receipt"),
    }
    digests = sorted(digest for stream in streams for digest in stream.digests)
    assert sha256("".join(digests).encode()).hexdigest() == ALL_DIGESTS


def test_its_streams_stand_where_they_stood(clone):
    assert {stream.title: stream.state for stream in sessionkit.read_streams(clone.path, "origin/open")} == {
        "Retry uploads": "finished",
        "Write hotfix": "finished",
        "Compress uploads": "dropped",
        "Line 30 is spelled out.": "finished",
        "Line 38 is spelled out.": "open",
    }
    assert clone.run("check", "--format", "json").json["problems"] == []
    assert "It stops after three." in clone.run("why", "src/app.txt:5").out


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="its findings are signed")
def test_its_validations_still_hold_and_its_open_stream_can_go_on(clone):
    clone.run("audit")
    assert clone.gate("--base", "main", "--head", "origin/fix").status == 0
    clone.git("switch", "-q", "open")
    clone.edit("line 39", "thirty-nine")
    clone.run("claim", "Line 39 is spelled out too.")
    assert clone.gate().errors == {"unfinished-stream"}
