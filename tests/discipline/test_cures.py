import subprocess

import pytest

from sessionkit.discipline.cures import Cure, Phrase, verbatim


@pytest.mark.parametrize("word", ["", "a b", "it's", '"$(id)"', "&&", "*", "~", "a\nb", "\\"])
def test_a_shell_gives_back_each_word_as_it_was(word):
    cure = Cure("printf", "[%s]", word).then(Cure("printf").plus("[%s]", word))
    assert subprocess.check_output(["sh", "-c", str(cure)], text=True) == f"[{word}][{word}]"


def test_a_phrase_is_in_double_quotes_and_a_users_command_stays_as_it_is():
    assert (
        str(Cure("sessionkit claim", Phrase("what")).then(verbatim("a | b")))
        == 'sessionkit claim "what" && a | b'
    )


def test_what_a_text_says_is_never_taken_for_a_flag():
    cure = Cure("sessionkit claim", "Drop --format json", "--format", "json", "--format=text")
    assert cure.without("--format") == Cure("sessionkit claim", "Drop --format json")
    assert cure.subcommand == "claim"
    assert Cure("git claim").subcommand is None
