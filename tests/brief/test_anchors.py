"""Where a finding's line is, once the file has changed."""

import pytest

from sessionkit.brief.anchors import lines_now
from sessionkit.discipline.handoffs import AT_THAT_LINE, Finding

REVIEWED = "def cap():\n    return 60\nend\n"


def now_at(number, text, reviewed=REVIEWED):
    quote = REVIEWED.splitlines()[number - 1].strip()
    finding = Finding("Why?", AT_THAT_LINE, "fix", at=f"a.py:{number}", quote=quote)
    return list(lines_now(finding, reviewed and reviewed.encode(), text.encode()))


def test_an_untouched_line_shifts_and_a_replaced_one_becomes_all_that_replaced_it():
    today = "import time\ndef cap():\n    limit = 90\n    return limit\nend\n"
    assert [now_at(number, today) for number in (1, 2, 3)] == [[2], [3, 4], [5]]


def test_a_removed_line_goes_to_the_one_that_took_its_place():
    assert now_at(2, "def cap():\nend\n") == [2]


def test_lines_that_were_rewritten_together_are_told_apart_by_their_quotes():
    today = "# A cap.\ndef cap(tries):\n    return 90\nend\n"
    assert [now_at(number, today) for number in (1, 2)] == [[2], [3]]


@pytest.mark.parametrize("reviewed", [None, "It was made\non another\nversion.\n"])
def test_without_the_reviewed_version_the_quote_decides_or_else_the_number(reviewed):
    assert now_at(2, "one\ntwo\ndef cap():\n    return 61\n", reviewed) == [4]
    assert now_at(2, "nothing\nlike\nit\n", reviewed) == [2]
