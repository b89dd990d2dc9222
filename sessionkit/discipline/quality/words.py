"""Comparing texts in any language, with no dictionary."""

import re
import unicodedata
from collections.abc import Iterable

# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_COMMON = (
    "a an the and or of to in on at by for with from as is are was be it its this that we i you do does did "
    "not no can could should would will what which how why when whether if use using "
    "der die das den dem des ein eine einen und oder zu im mit von für ist sind wird wir ich es nicht ob"
)


def plain(text: str) -> str:
    """Without letter case, punctuation or runs of spaces."""
    if text.isascii():  # Many times quicker.
        return " ".join(re.findall("[a-z0-9]+", text.lower()))
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split())


def stems(texts: Iterable[str]) -> set[str]:
    """What the texts are about: the start of each word, or pairs of characters where there are no spaces."""
    found, common, text = set(), _COMMON.split(), plain(" ".join(texts))
    # Those ranges are slow to compile.
    runs = "()([^ ]+)" if text.isascii() else f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)"
    for run, word in re.findall(runs, text):
        # Hiragana is mostly grammar.
        for part in re.split("[\u3040-\u309f]+", run) if run else ():
            found |= {part[start : start + 2] for start in range(max(len(part) - 1, 1))}
        if word not in common:
            found.add(word[:4])
    return found - {""}


def is_one_word(text: str) -> bool:
    """A path, a number or an identifier is not a word: it points at something."""
    word = text.strip().rstrip(".!。")
    if not word.isascii() and re.search(f"[{_UNSPACED}\uac00-\ud7af]", word):
        return len(word) <= 2
    # A long compound, as German has them, says as much as a phrase.
    return not plain(word) or (word.isalpha() and len(word) < 15)
