"""A cure: the command that puts something right. It is a list of words, quoted once, when it is printed."""

from __future__ import annotations

import shlex

_ON_ONE_STREAM = (
    *("start", "handoff", "claim", "accept", "finding", "review", "done"),
    *("end", "widen", "back", "override", "drop"),
)


class Phrase(str):
    """Words of ours for the user to keep or replace. They are printed in double quotes, to invite that."""


class Shell(str):
    """What is shell already, such as a checker's command. It is printed as it stands."""


class Cure:
    """`start` is our own plain words, with spaces between. Each of `more` is one word, whatever it holds."""

    def __init__(self, start: str = "", *more: str) -> None:
        self.words = (*start.split(), *more)

    def plus(self, *more: str) -> Cure:
        return Cure("", *self.words, *more)

    def then(self, other: Cure) -> Cure:
        return self.plus(Shell("&&"), *other.words) if self else other

    def without(self, flag: str) -> Cure:
        """Less a flag and its value."""
        pairs = zip(("", *self.words), self.words, strict=False)
        return Cure("", *(word for before, word in pairs if flag not in (before, word.partition("=")[0])))

    def on_stream(self, name: str) -> Cure:
        """Return the command for the stream of this name, if it works on one and has none chosen yet."""
        is_chosen = "--stream" in self.words or "--title" in self.words
        return self.plus("--stream", name) if self.subcommand in _ON_ONE_STREAM and not is_chosen else self

    @property
    def subcommand(self) -> str | None:
        """Which of sessionkit's commands this is, such as `claim`. It is None for another program."""
        return self.words[1] if self.words[:1] == ("sessionkit",) and len(self.words) > 1 else None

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
    return Cure("", Shell(command))


def _quoted(word: str) -> str:
    if isinstance(word, Shell):
        return word
    return f'"{word}"' if isinstance(word, Phrase) else shlex.quote(word)
