"""This module defines a cure: the command that puts something right.

A cure is a list of words, and is quoted only when it is printed. So it can be built up safely from any text:

    Cure("git add --", "my file").then(Cure("sessionkit claim", Phrase("what")))
    git add -- 'my file' && sessionkit claim "what"
"""

from __future__ import annotations

import shlex

# These commands work on one stream, and take `--stream` to choose it.
_ON_ONE_STREAM = (
    *("start", "handoff", "claim", "accept", "finding", "review", "done"),
    *("end", "widen", "back", "override", "drop"),
)


class Phrase(str):
    """A phrase is text of ours for the user to keep or replace. It is printed in double quotes."""


class Shell(str):
    """This is text that is shell already, such as a checker's command. It is printed as it stands."""


class Cure:
    """A cure is a command line, and `str` gives it ready to paste. One with no words is false.

    `start` holds plain words of our own, with spaces between. Each of `more` is one word, whatever it holds.
    """

    def __init__(self, start: str = "", *more: str) -> None:
        self.words = (*start.split(), *more)

    def plus(self, *more: str) -> Cure:
        """Return the command with these words added at its end."""
        return Cure("", *self.words, *more)

    def then(self, other: Cure) -> Cure:
        """Return a command that runs this one and, if that succeeds, the other."""
        return self.plus(Shell("&&"), *other.words) if self else other

    def without(self, flag: str) -> Cure:
        """Return the command without this flag and its value, as `--flag VALUE` or as `--flag=VALUE`."""
        kept = []
        previous = ""
        for word in self.words:
            is_the_flag = word.partition("=")[0] == flag
            is_its_value = previous == flag
            if not is_the_flag and not is_its_value:
                kept.append(word)
            previous = word
        return Cure("", *kept)

    def on_stream(self, name: str) -> Cure:
        """Return the command for the stream of this name, if it works on one and has none chosen yet."""
        is_chosen = "--stream" in self.words or "--title" in self.words
        return self.plus("--stream", name) if self.subcommand in _ON_ONE_STREAM and not is_chosen else self

    @property
    def subcommand(self) -> str | None:
        """Return which of sessionkit's commands this is, such as `claim`, or None for another program."""
        match self.words:
            case ("sessionkit", name, *_):
                return name
        return None

    def __str__(self) -> str:
        return " ".join(map(_quoted, self.words))

    def __repr__(self) -> str:
        return f"<Cure {self}>"

    def __bool__(self) -> bool:
        return bool(self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Cure) and self.words == other.words

    def __hash__(self) -> int:
        return hash(self.words)


NO_COMMAND = Cure()


def verbatim(command: str) -> Cure:
    """Return a cure that prints this shell command exactly as it is given."""
    return Cure("", Shell(command))


def _quoted(word: str) -> str:
    if isinstance(word, Shell):
        return word
    return f'"{word}"' if isinstance(word, Phrase) else shlex.quote(word)
