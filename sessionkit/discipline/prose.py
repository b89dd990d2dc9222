"""This module judges a single piece of text, by plain rules that work in any language.

It tells a placeholder, a phrase that says nothing, and a reference to a conversation. It also reduces texts
to forms in which they can be compared. `quality` applies all that to handoffs.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

PLACEHOLDER_MARK = "TODO:"  # Each prompt in a draft's template begins with it.

_STAND_IN = (
    r"\W*(todo|tbd|tbc|fixme|xxx+|placeholder|fill (me |this )?in|lorem ipsum.*)\W*|\s*(\.{3,}|…)\s*"
    # Prose in angle brackets, which markup such as <br> and <input disabled> is not.
    r"|<(summary|text|command|reason|description|(what|why|how|your|describe|insert|fill|add|the) [^<>=]*)>"
)
_NO_PROSE = rf"(?is)[\s.?_*-]*|{_STAND_IN}"
_STOCK_PHRASES = (
    *("looks good", "looks good to me", "looks fine", "all good", "ship it", "it works", "works now", "n a"),
    *("fixed it", "did it", "all done", "some changes", "made changes", "minor changes", "various fixes"),
    *("see diff", "see the diff", "see code", "see the code", "see plan", "see the plan", "as planned"),
    # What the cures tell people to replace.
    *("what you changed and why", "what you examined", "how you dealt with it"),
)
_REFERS_TO_A_CONVERSATION = (
    r"\b(as (we |i |you )?(already |previously |just )?(discussed|agreed|talked about)"
    r"|(as|like) (we|i|you) (said|mentioned)"
    r"|(as )?(mentioned|noted|described|explained|discussed) (above|earlier|previously)(?=\s*([,.;:)]|$))"
    r"|see (above|earlier|(the |our )?(chat|conversation|discussion))(?=\s*([,.;:)]|$|for\b))"
    r"|(per|from|in) our (last |earlier )?(chat|conversation|discussion|meeting)(?=\s*([,.;:)]|$))"
    r"|(that|what|which|the \w+) we (discussed|talked about)"
    r"|wie (bereits |schon |vorhin )?(besprochen|abgesprochen)|siehe oben)\b"
    r"|(話した|相談した|打ち合わせの|前述の)(通り|とおり)|上記参照"
)
_QUOTED = r'"[^"]*"|`[^`]*`|“[^“”]*”|„[^„“]*“|「[^「」]*」' + r"|(?<!\w)'[^']*'(?!\w)"
# A source is an address, an issue, a ticket or a file.
_SOURCE = r"://|[#!]\d|\b[A-Z]{2,}[- ]?\d|\w/\w|\w\w\.[a-z]{2,4}\b"
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_COMMON_WORDS = (
    "a an the and or of to in on at by for with from as is are was be it its this that we i you do does did "
    "not no can could should would will what which how why when whether if use using "
    "der die das den dem des ein eine einen und oder zu im mit von für ist sind wird wir ich es nicht ob"
)
_HIRAGANA = "\u3040-\u309f"
_HANGUL = "\uac00-\ud7af"

# These are lengths in characters.
_LONGEST_EXCERPT = 70
_ALWAYS_SAYS_SOMETHING = 40
_LONG_COMPOUND = 15  # A word this long, as German has them, says as much as a phrase.
_UNSPACED_WORD = 2
_STEM = 4


def is_placeholder(prose: str) -> bool:
    """Return whether the prose is blank, or only marks the place where some should be written."""
    return prose.lstrip().startswith(PLACEHOLDER_MARK) or re.fullmatch(_NO_PROSE, prose) is not None


def is_placeholder_command(command: str) -> bool:
    """Return whether the text only marks the place where a shell command should be written."""
    return command.startswith(PLACEHOLDER_MARK) or re.fullmatch(_STAND_IN, command, re.I | re.S) is not None


def says_nothing(text: str) -> bool:
    """Return whether the text is a single word, or a stock phrase such as "looks good"."""
    return len(text) < _ALWAYS_SAYS_SOMETHING and (_is_one_word(text) or normalized(text) in _STOCK_PHRASES)


def reference_to_a_conversation(text: str) -> str | None:
    """Return the text's first phrase like "as discussed", or None if it has none.

    A phrase does not count if it is quoted, or if the text goes on to name its source.
    """
    match = re.search(_REFERS_TO_A_CONVERSATION, re.sub(_QUOTED, "_", text), re.I)
    if match is None:
        return None
    _before, _phrase, after = text.partition(match[0])
    return None if re.search(_SOURCE, after) else match[0]


def excerpt(text: str) -> str:
    """Return the text in quotes and on one line, cut short if it is long."""
    line = " ".join(text.split())
    if len(line) > _LONGEST_EXCERPT:
        line = line[: _LONGEST_EXCERPT - len("...")] + "..."
    return f'"{line}"'


def normalized(text: str) -> str:
    """Return the text without letter case, punctuation or runs of spaces."""
    if text.isascii():  # This way is many times quicker.
        return " ".join(re.findall("[a-z0-9]+", text.lower()))
    folded = unicodedata.normalize("NFKC", text).casefold()
    spaced = "".join(character if _is_part_of_a_word(character) else " " for character in folded)
    return " ".join(spaced.split())


def stems(texts: Iterable[str]) -> set[str]:
    """Return what the texts are about: the start of each word that is not a common one.

    "Retry the uploads" gives `retr` and `uplo`. A script with no spaces gives its pairs of characters.
    """
    text = normalized(" ".join(texts))
    pairs: set[str] = set()
    if not text.isascii():  # The ranges are slow to compile.
        for run in re.findall(f"[{_UNSPACED}]+", text):
            pairs |= _pairs_of_characters(run)
        text = re.sub(f"[{_UNSPACED}]+", " ", text)
    common = _COMMON_WORDS.split()
    return pairs | {word[:_STEM] for word in text.split() if word not in common}


def _pairs_of_characters(run: str) -> set[str]:
    pairs = set()
    for part in re.findall(f"[^{_HIRAGANA}]+", run):  # Hiragana is mostly grammar.
        if len(part) == 1:
            pairs.add(part)
        pairs.update(first + second for first, second in pairwise(part))
    return pairs


def _is_part_of_a_word(character: str) -> bool:
    return unicodedata.category(character).startswith(("L", "M", "N"))  # Letters, marks and numbers.


def _is_one_word(text: str) -> bool:
    """Return whether the text is at most one word. A path, a number or an identifier says more than that."""
    word = text.strip().rstrip(".!。")
    if not word.isascii() and re.search(f"[{_UNSPACED}{_HANGUL}]", word):
        return len(word) <= _UNSPACED_WORD
    return not normalized(word) or (word.isalpha() and len(word) < _LONG_COMPOUND)
