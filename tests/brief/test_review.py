"""Reading back what was typed into the page of a review."""

import pytest

from sessionkit.brief.review import carried_over, page_text, read_review
from sessionkit.output.diff import Row

LINES = ["+def cap():", "+\treturn 60  ", "+", " ", " end", " end"]
PAGE = [
    *(Row(""), Row("# Review of a cap."), Row("diff --git a/a.py b/a.py", "a.py")),
    *(Row(text, "a.py", number) for number, text in enumerate(LINES, 1)),
]
TEXT = page_text(PAGE)


def found(edited):
    return [(finding.at, finding.what) for finding in read_review(PAGE, edited).findings]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n".join(line.rstrip() for line in text.split("\n")),
        lambda text: text.expandtabs(4).rstrip("\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("+\n \n end\n end\n", ""),
    ],
    ids=["clean", "crlf", "trimmed", "spaces", "blank lines", "the rest cut"],
)
@pytest.mark.parametrize(
    "comment", ["Why sixty?", "# Why?", "+1 for a name", "- a list", "diff --git is no word"]
)
def test_what_the_page_did_not_hold_is_typed_however_the_editor_saves(saved, comment):
    assert found(saved(TEXT.replace("+def cap():\n", f"+def cap():\n{comment}\n"))) == [("a.py:1", comment)]
    assert found(saved(TEXT)) == []


@pytest.mark.parametrize(
    ("typed", "finding"),
    [("+def cap(): Name it better.", "Name it better."), ("+def limit():", "+def limit():")],
)
def test_a_line_that_is_typed_into_is_what_the_finding_is_about(typed, finding):
    assert found(TEXT.replace("+def cap():", typed)) == [("a.py:1", finding)]


@pytest.mark.parametrize(
    ("typed", "dispositions", "is_a_verdict"),
    [
        ("Nit: A name would help.", ["accept"], True),
        ("pivot: A cap is the wrong idea.", ["pivot"], True),
        ("question: Seconds?", [], False),
        ("nit: A name would help.\nquestion: Seconds?", ["accept"], False),
        ("It is too low.\nquestion: Seconds?", ["fix"], True),
        ("The nit: here is a word.", ["fix"], True),
        ("nit: A name\nwould help.\n\nThis drops the lock.", ["accept", "fix"], True),
        ("It is too low.\n\nFar too low.", ["fix"], True),
    ],
)
def test_a_first_word_says_what_kind_of_comment_it_is(typed, dispositions, is_a_verdict):
    review = read_review(PAGE, f"Read it all.{TEXT}{typed}")
    assert ([finding.disposition for finding in review.findings], review.is_a_verdict) == (
        dispositions,
        is_a_verdict,
    )
    assert review.examined == "Read it all."


def test_a_comment_whose_line_or_file_is_gone_is_kept_and_accepts_nothing():
    edited = TEXT.replace("+def cap():\n", "+def cap():\nWhy a function?\n")
    assert "b/a.py\nWhy a function?\n" in carried_over(TEXT, edited, TEXT.replace("def cap()", "CAP"))

    other = [Row(""), Row("diff --git a/b.py b/b.py", "b.py")]
    review = read_review(other, carried_over(TEXT, edited, page_text(other)))
    assert not review.is_a_verdict and "Why a function?" in review.questions[0].text


@pytest.mark.parametrize("typed", ["withdraw F1, F2", "Withdraw: F1 and F2.", "withdraw F1\nwithdraw F2"])
def test_several_findings_are_withdrawn_at_once(typed):
    review = read_review(PAGE, typed + TEXT)
    assert (review.withdraws, review.examined) == (["F1", "F2"], "")


@pytest.mark.parametrize(
    "typed",
    [
        "- fix: The count can go below zero.",
        "Read it all.\n1. **Fix:** The count can go below zero.",
        "fix:\nThe count can go below zero.",
        "fix:\n\nThe count can go below zero.",
        "# fix: The count can go below zero.",
        "* [ ] FIX(count) - The count can go below zero.",
        "- nit: A name would help.\n- fix: The count can go below zero.",
    ],
)
def test_a_mark_above_the_diff_makes_a_finding_however_it_is_typed(typed):
    review = read_review(PAGE, typed + page_text(PAGE))
    assert review.objects and review.findings[-1].what == "The count can go below zero."


@pytest.mark.parametrize(
    ("typed", "is_in_doubt"),
    [
        ("- the count goes below zero", True),
        ("The count can go below zero.", True),
        ("Read it all. Bug: the count goes below zero.", True),
        ("- nit: A name would help.\n- the count goes below zero", True),
        ("fix:", True),
        ("Why sixty?", True),
        ("Looks good.", False),
        ("- read the diff\n- ran an upload that fails", False),
        ("ok: Only on Linux, but twice.", False),
    ],
)
def test_words_above_the_diff_that_may_be_a_finding_are_in_doubt(typed, is_in_doubt):
    review = read_review(PAGE, typed + page_text(PAGE))
    assert bool(review.doubts) == is_in_doubt and (is_in_doubt or review.examined)
