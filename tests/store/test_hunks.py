"""The patch digest. Records keep it for ever, so the known values here may never change."""

import random
from hashlib import sha256

import pytest

from sessionkit.store.hunks import (
    Hunk,
    hunks_of,
    lines_of,
    patch_digest,
    patched,
    spans,
    start_lines,
    unified,
)

SEEDS = range(100)
FUNCTIONS = b"def a():\n    x = 1\n    return x\n\ndef b():\n    x = 1\n    return x\n"
KNOWN = {
    "a line replaced": (b"a\nb\nc\n", b"a\nB\nc\n"),
    "two hunks": (b"a\nb\nc\nd\ne\n", b"A\nb\nc\ne\nf\n"),
    "from nothing": (b"", b"a\n"),
    "to nothing": (b"a\n", b""),
    "only the mode": (b"a\n", b"a\n"),
    "a final newline": (b"a\nb", b"a\nb\n"),
    "CRLF and Latin-1": (b"a\r\ncaf\xe9\r\n", b"a\r\nth\xe9\r\n"),
    "widened": (FUNCTIONS * 2, FUNCTIONS + FUNCTIONS.replace(b"return x", b"return -x", 1)),
    "widened by doubling": (b"x\n" * 41, b"x\n" * 20 + b"y\n" + b"x\n" * 21),
    "a block that could slide": (
        FUNCTIONS,
        FUNCTIONS.replace(b"def b", b"def c():\n    x = 1\n    return x\n\ndef b"),
    ),
    "lines that changed places": (b"a\nb\nc\nd\n", b"c\nd\na\nb\n"),
}
DIGESTS = {
    "a line replaced": "ac36a7432ee0123a6cb60f9bce0d43bebc2ac1e457c4cb19ef899ea512734ce5",
    "two hunks": "1ca2c76ce371360521e2ffe802627aab6e82915c13df62e6b9db1aab3b65bd54",
    "from nothing": "93738d019e8fb64f0df73ff99e36c9f06305cdb34b605721be333834e09fa4c1",
    "to nothing": "3d750c6240e5be31d40ee0e2a6444895a30e225235bb911ad401889ba1a1bdc7",
    "only the mode": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "a final newline": "78a10f12641de21b5aaa0abbd843c84b67d3be6ca120beace624526ca6d3f37b",
    "CRLF and Latin-1": "16998de602d0773fe14d3d0a1001fbe8906a29b3901c9898a297c26cb7bcecbb",
    "widened": "c14482e127be2f8e50ddfa50f7aaa61268eef665484307e0cc4cddf834223cb5",
    "widened by doubling": "f9bf67abebc852f0bb9363c557dff117e0eec74a7307d1300a603a67b07b9dc6",
    "a block that could slide": "dd2e3b3da402ec48ed8667239dee156f24ea26dd8fc8850045be97a4547acfd4",
    "lines that changed places": "1e354dc43026286b367702b01a82be5078cd74b74199c9664cc3027e1bcfc832",
}


def digest(old, new):
    return patch_digest(hunks_of(old, new))


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_digest(name):
    assert digest(*KNOWN[name]) == DIGESTS[name]


def test_the_digests_of_many_ambiguous_edits_are_known_too():
    """A libgit2 that cut hunks in other places would make stored claims stale at their next rebase."""
    together = "".join(digest(*an_edit(random.Random(seed))) for seed in range(300))
    assert (
        sha256(together.encode()).hexdigest()
        == "09dfc9f045a81804e9310ad2b11f01cacb188c09a3a2ec9cbd7b5a4433d5ba7f"
    )


def test_what_is_hashed():
    assert hunks_of(b"a\nb\nc\n", b"a\nB\nC\nc\n") == [
        Hunk((b"a\n",), (b"b\n",), (b"B\n", b"C\n"), (b"c\n",))
    ]
    expected = sha256(b"1,2:a\n1,2:b\n2,4:B\nC\n1,2:c\n").hexdigest()
    assert digest(b"a\nb\nc\n", b"a\nB\nC\nc\n") == expected


def test_a_hunk_widens_until_it_fits_in_one_place():
    body = b"open()\nx = 1\nclose()\n"
    old = b"def a():\n" + body + b"def b():\n" + body
    new = b"def a():\n" + body + b"def b():\n" + body.replace(b"1", b"2")
    assert hunks_of(old, new) == [
        Hunk((b"def b():\n", b"open()\n"), (b"x = 1\n",), (b"x = 2\n",), (b"close()\n", b"\nend"))
    ]


def test_hunks_find_their_place_in_a_text_that_has_moved():
    hunks = hunks_of(b"a\nb\nc\n", b"a\nB\nc\n")
    assert start_lines(b"new\na\nb\nc\n", hunks) == [3]
    assert patched(b"new\na\nb\nc\n", hunks) == b"new\na\nB\nc\n"
    assert start_lines(b"a\nc\n", hunks) == [None]


def test_spans_count_lines_from_one():
    replaced, inserted = spans(b"a\nb\nc\n", b"A\nb\nc\nd\ne\n")
    assert replaced == (slice(1, 2), slice(1, 2))
    assert inserted == (slice(4, 4), slice(4, 6))


def test_each_line_of_a_diff_for_reading_has_a_line_of_the_new_text():
    assert list(unified(b"a\nb\nc\n", b"a\nB\nc\n")) == [
        (b"@@ -1,3 +1,3 @@", 1),
        (b" a\n", 1),
        (b"-b\n", 2),
        (b"+B\n", 2),
        (b" c\n", 3),
    ]


def test_the_same_lines_in_a_look_alike_place_are_another_edit():
    in_a = FUNCTIONS.replace(b"x = 1\n", b"x = 1\n    check()\n", 1)
    in_b = b"x = 1\n    check()\n".join(FUNCTIONS.rsplit(b"x = 1\n", 1))
    assert digest(FUNCTIONS, in_a) != digest(FUNCTIONS, in_b)


def test_no_line_is_taken_for_the_edge_of_the_file():
    edge = Hunk((b"\nstart", b"s\n"), (), (b"x\n",), (b"\nend",))
    assert patch_digest([edge]) != patch_digest([edge._replace(below=(b"\n", b"end"))])


def a_text(rng):
    """Few distinct lines, so that places look alike."""
    words = [b"\n", b"}\n", b"x\n", b" x\n", b"x\r\n", b"\xff\n", b"end\n"][: rng.randint(1, 7)]
    return b"".join(rng.choices(words, k=rng.choice([0, 3, 12, 40, 400]))) + rng.choice([b"", b"", b"end"])


def edited(rng, text):
    lines = lines_of(text)
    for _ in range(rng.randint(1, 3)):
        place = rng.randint(0, len(lines))
        lines[place : place + rng.randint(0, 2)] = rng.choices([b"x\n", b"\n", b"new\n"], k=rng.randint(0, 2))
    return b"".join(lines)


def an_edit(rng):
    old = a_text(rng)
    return old, edited(rng, old)


def test_the_hunks_and_the_old_text_give_the_new_one():
    """So on any one base a digest stands for just one result, and a pass by digest cannot be false."""
    for seed in SEEDS:
        old, new = an_edit(random.Random(seed))
        assert patched(old, hunks_of(old, new)) == new, seed


def test_any_further_edit_changes_the_digest():
    for seed in SEEDS:
        rng = random.Random(seed)
        old, new = an_edit(rng)
        later = edited(rng, new)
        assert (digest(old, later) == digest(old, new)) == (later == new), seed


def test_each_context_is_the_narrowest_that_is_unique():
    for seed in SEEDS:
        old, new = an_edit(random.Random(seed))
        lines = (b"\nstart", *lines_of(old), b"\nend")

        def count(window, lines=lines):
            return sum(lines[place : place + len(window)] == window for place in range(len(lines)))

        for above, removed, _, below in hunks_of(old, new):
            assert count(above + removed + below) == 1, seed
            width = max(len(above), len(below))
            if 1 < width <= 8:
                assert count(above[1 - width :] + removed + below[: width - 1]) > 1, seed


def test_an_edit_elsewhere_leaves_the_digest_alone_and_one_next_to_it_does_not():
    for seed in SEEDS:
        rng = random.Random(seed)
        old = [b"line %d\n" % number for number in range(40)]
        ours, theirs = rng.sample(range(40), 2)
        mine, other = b"mine\n" * rng.randint(0, 3), b"other\n" * rng.randint(0, 3)
        new, moved = old.copy(), old.copy()
        new[ours], moved[theirs] = mine, other
        rebased = moved.copy()
        rebased[ours] = mine
        before, after = (digest(b"".join(a), b"".join(b)) for a, b in [(old, new), (moved, rebased)])
        assert (before == after) == (abs(ours - theirs) > 1), seed


@pytest.mark.parametrize("text", [b"a\nc\n", b"a\nb\nc\na\nb\nc\n"], ids=["nowhere", "twice"])
def test_a_hunk_is_not_applied_unless_it_fits_once(text):
    assert patched(text, hunks_of(b"a\nb\nc\n", b"a\nB\nc\n")) is None
