"""What the journal tells the next command. tests/store/test_transaction.py has what that then does."""

from pathlib import Path

import pytest

from sessionkit.discipline.errors import SessionkitError
from sessionkit.local import journal
from sessionkit.local.clone import Clone


@pytest.fixture
def clone(tmp_path):
    return Clone(*[str(tmp_path)] * 3)


def test_a_transaction_is_unfinished_from_its_beginning_until_it_is_closed(clone):
    claim = journal.Transaction(files={"claims.yaml": "does: [Retry]\n"}, message="Claim", command="claim")
    journal.begin(clone, claim)
    assert journal.unfinished(clone) == claim
    journal.close(clone)
    assert journal.unfinished(clone) is None


def test_a_damaged_journal_is_not_taken_for_none(clone):
    journal.begin(clone, journal.Transaction(files={}, message="Claim", command="claim"))
    Path(clone.state("journal.json")).write_text("{")
    with pytest.raises(SessionkitError, match="is damaged"):
        journal.unfinished(clone)


def test_an_unfinished_repair_holds_only_for_the_commit_that_it_began_on(clone):
    journal.begin_repair(clone, "a1b2", {"claims.yaml": "absent"})
    assert journal.unfinished_repair(clone, "a1b2") == {"claims.yaml": "absent"}
    assert journal.unfinished_repair(clone, "c3d4") == {}
