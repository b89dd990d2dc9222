"""Which files a command's new records go into. No repository is needed."""

import pytest

from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.handoffs import Check, Claims, Contract, MoreChanges, Sealed
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import Note, Opening, Seal
from sessionkit.discipline.stream import Header, Stream
from sessionkit.store import records
from sessionkit.store.documents import read_document
from sessionkit.store.streams import records_in, schema_of

NAME = "retry-k3x9"
BY_ANN = {"by": "ann@example.com", "at": "2026-01-02T10:00:00Z"}
IN_SESSION = {"session": "7d2m", "mode": "execution", **BY_ANN}
HEADER = records.unchecked(Header(stream=NAME, title="Retry uploads", target="main", **BY_ANN), "stream")
STREAM = Stream(folder=f"{STREAMS}/2026-01/{NAME}", header=HEADER.record)
OPENING = records.unchecked_line(NAME, Opening(id="7d2m00", after=(HEADER.record.digest,), **IN_SESSION))


def notes(count, text="A note."):
    lines = (Note(id=f"note{number}", text=text, **IN_SESSION) for number in range(count))
    return [records.unchecked_line(NAME, line) for line in lines]


def sealed_claims(**more):
    """Return the claims and the line that seals them."""
    sealed = Sealed(stream=NAME, session="7d2m", opening=OPENING.digest, **BY_ANN, **more)
    claims = Claims(summary="Retried.", does=("Retries",), does_not=(), scope="Uploads", sealed=sealed)
    encoded = records.encoded(claims, "claims")
    return encoded, records.unchecked_line(
        NAME, Seal(id="7d2m01", handoff=encoded.record.digest, **IN_SESSION)
    )


def files_for(new, lines):
    """Return the start of each file's name, with its format, once all the records are shown to read back."""
    formats, digests = {}, []
    for path, text in records.new_files(STREAM, new, lines).items():
        document = read_document(text.encode(), path, schema_of(path))
        formats[path.removeprefix(f"{STREAM.folder}/").rpartition("-")[0]] = document.data["format"]
        digests += [record.digest for record in records_in(path, document)]
    assert sorted(digests) == sorted([item.record.digest for item in new] + [line.digest for line in lines])
    return formats


@pytest.fixture
def three_lines_to_a_file(monkeypatch):
    monkeypatch.setattr(records, "_MOST_LINES_PER_FILE", 3)


def test_a_command_adds_one_file_which_is_named_for_what_it_holds():
    claims, seal = sealed_claims()
    assert files_for([HEADER, claims], [OPENING, *notes(2), seal]) == {"handoffs/01-claims": 2}
    assert files_for([HEADER], [OPENING]) == {"ledger/01-session": 2}
    assert files_for([], notes(1)) == {"ledger/01-notes": 2}
    assert files_for([], []) == {}


@pytest.mark.usefixtures("three_lines_to_a_file")
@pytest.mark.parametrize("notes_after_the_seal", [0, 4])
def test_a_flood_of_lines_is_spread_over_files_of_format_2_and_the_handoff_comes_last(notes_after_the_seal):
    claims, seal = sealed_claims()
    lines = [OPENING, *notes(4)]
    lines.insert(len(lines) - notes_after_the_seal, seal)
    assert files_for([claims], lines) == {"ledger/01-notes": 2, "handoffs/02-claims": 2}


@pytest.mark.usefixtures("three_lines_to_a_file")
def test_a_contract_with_no_handoff_can_be_committed_with_a_flood():
    contract = records.encoded(
        Contract(stream=NAME, session="7d2m", checks=(Check("a", "make"),)), "contract"
    )
    assert files_for([contract], [*notes(3), OPENING]) == {"ledger/01-notes": 2, "ledger/02-notes": 2}


def test_a_few_very_long_lines_are_a_flood_too():
    assert files_for([], notes(2, "word" * 70_000)) == {"ledger/01-notes": 2, "ledger/02-notes": 2}


def test_fingerprints_that_do_not_fit_get_a_file_in_the_shape_that_every_release_reads():
    edits = tuple(Fingerprint(f"src/{number}", ABSENT, f"100644 {'b' * 40}") for number in range(501))
    in_the_handoff, the_rest = records.fingerprint_groups(edits)
    assert (len(in_the_handoff), len(the_rest), records.fingerprint_groups(())) == (500, 1, [()])

    more = records.encoded(MoreChanges(stream=NAME, changes=the_rest), "changes")
    claims, seal = sealed_claims(more_changes=(more.record.digest,))
    assert files_for([more, claims], [OPENING, seal]) == {"changes/01-7d2m": 1, "handoffs/01-claims": 2}
