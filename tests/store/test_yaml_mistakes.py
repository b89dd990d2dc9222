"""The ways in which ordinary text trips YAML up."""

import pytest

from tests.store.samples import BEFORE_SUMMARY, CLAIMS, data_of, faults_of


def test_a_wrapped_item_may_go_on_with_a_dash():
    assert data_of(f"{CLAIMS}context:\n  - Slow\n    - or so it seems\n", "claims")["context"] == [
        "Slow - or so it seems"
    ]


@pytest.mark.parametrize("comment", ["  # comment", " # comment", " #quick", " #2 is slow"])
def test_a_comment_after_a_command_is_a_comment_as_in_the_shell(comment):
    assert data_of(f"format: 1\nsetup: make 'a b'{comment}\n", "policy")["setup"] == "make 'a b'"


@pytest.mark.parametrize(
    ("typed", "line", "cause"),
    [
        ("fixes #12", 4, "`#12` would be lost"),
        ("It is done.  #12 is next", 4, "`#12 is next` would be lost"),
        ("Post to #releases", 4, "`#releases` would be lost"),
        ("Caps the # of retries", 4, "`# of retries` would be lost"),
        ("See issue # 12", 4, "`# 12` would be lost"),
        ("This fixes\n  #12 and more", 4, "`#12 and more` would be lost"),
        ("x\ncontext: #12 said so", 5, "`#12 said so` would be lost"),
        ("x\ncontext: [fixes #12]", 5, "` #` begins a comment"),
        ("Note: it is slow", 4, "`: ` turns the text into a mapping"),
        (
            "x\ncontext:\n  - Note: it is slow",
            6,
            "context[0]: an unquoted `: ` turns the text into a mapping",
        ),
        ("x\ncontext: [Note: slow]", 5, "`: ` turns the text into a mapping"),
        ("x\n  more: text", 5, "part of the text above"),
        ("x\ncontext: [one, and two]", 5, "`and two` would stand alone"),
        ("x\ncontext: [Tried 1,000 files]", 5, "`000 files` would stand alone"),
        ("x\ndecided: [{what: a, why: b, which we lack}]", 5, "a comma ends the value"),
        ("x\ndecided: [{what:a, why: b}]", 5, "a space must follow the colon"),
        ("x\ncontext:\n  - a\n   - b", 6, "read as one item"),
        ("x\ncontext:\n  -a\n  -b", 6, "space after each item's dash"),
        ("x\ncontext:\n  * a", 6, "begin with `- `"),
        ("! grep x f", 4, "leading `!`"),
        ("!!python/name:os.system x", 4, "leading `!`"),
        ("*.md is exempt", 4, "leading `*`"),
        ("x\ncontext: &a [*a]", 5, "leading `*`"),
        ("`retry` is capped", 4, "leading backtick"),
        ("[WIP]", 4, "leading `[`"),
        ("[ -f x ] && y", 4, "leading `[`"),
        ("> 5 retries", 4, "leading `>`"),
        ('"Retry" is capped', 4, "follows the closing quote"),
        ("'tis capped\ncontext: x", 4, "never closes"),
        ('"C:\\Users"', 4, "backslash"),
        ('"\\U99999999"', 4, "backslash"),
        ('"\\ud83d"', 4, "not a character"),
        ("x\ncontext: [a, b\ntentative: c", 5, "does not close"),
        ("x\ncontext:\n\t- a", 6, "A tab"),
        ("x\ncontext: [Is it ok?]\ntentative:\n\t- a", 7, "A tab"),
        ("x\ncontext:\n\xa0\xa0- a", 6, "no-break spaces"),
        ("x\ncontext:\xa0a\n\n# Why.\ntentative: b", 5, "no-break space follows"),
        ("x\ncontext:\n   - a\n  - b", 7, "indentation"),
        ("x\nthat goes on", 5, "neither `key: value` nor `- item`"),
        ("x\nsummary: y", 5, "duplicate key, first given on line 4"),
        ("x\n<<: text", 5, "merges only mappings"),
        ("x\n---\nsummary: y", 5, "second document"),
        ("x\n```", 5, "code fence"),
        ("\x1b[31mred", 4, "control character U+001B"),
        ("a\u2028b", 4, "control character U+2028"),
        ("x\n<<<<<<< HEAD\ncontext: a\n=======\ncontext: b\n>>>>>>> topic", 5, "conflict markers"),
        ("|\n  x\n>>>>>>> topic", 6, "conflict markers"),
    ],
)
def test_a_slip_gets_its_line_and_its_cause(typed, line, cause):
    [(found, message)] = faults_of(f"{BEFORE_SUMMARY}summary: {typed}\n", "claims")
    assert cause in message
    assert found == line


@pytest.mark.parametrize("command", ["grep -q ' #12' notes", 'echo "a # b"'])
def test_a_command_cut_inside_its_own_quotes_is_refused(command):
    [(line, message)] = faults_of(f"format: 1\nsetup: {command}\n", "policy")
    assert line == 2
    assert "would be lost" in message
