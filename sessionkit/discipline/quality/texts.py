"""The texts that a handoff's author typed, and which of them only hold a place."""

import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import NamedTuple

from sessionkit.discipline.handoffs import Check, Handoff

MARK = "TODO:"
_NOT_THE_AUTHORS = ("sealed", "digest", "file", "extra", "id", "source", "by", "lens", "question", "finding")
_NOT_PROSE = ("paths", "pins", "run", "name", "confirmed", "disposition")
_STAND_IN = (
    r"\W*(todo|tbd|tbc|fixme|xxx+|placeholder|fill (me |this )?in|lorem ipsum.*)\W*|\s*(\.{3,}|…)\s*"
    # Prose in angle brackets, which markup such as <br> and <input disabled> is not.
    r"|<(summary|text|command|reason|description|(what|why|how|your|describe|insert|fill|add|the) [^<>=]*)>"
)


class Text(NamedTuple):
    field: str  # As in the file: scope.in, findings.evidence.
    text: str

    @property
    def is_prose(self) -> bool:
        return self.field.rpartition(".")[2] not in _NOT_PROSE

    @property
    def is_placeholder(self) -> bool:
        if self.field == "done_when.run":
            return self.text.startswith(MARK) or bool(re.fullmatch(_STAND_IN, self.text, re.I | re.S))
        return is_placeholder(self.text) if self.is_prose else self.text.startswith(MARK)


def is_placeholder(prose: str) -> bool:
    return prose.lstrip().startswith(MARK) or bool(
        re.fullmatch(rf"[\s.?_*-]*|{_STAND_IN}", prose, re.I | re.S)
    )


def texts_of(handoff: Handoff, checks: tuple[Check, ...] = ()) -> list[Text]:
    if "texts" not in vars(handoff):  # Every check asks, and records never change.
        vars(handoff)["texts"] = list(_walk("", handoff))
    return [*vars(handoff)["texts"], *_walk("done_when", checks)]


def prose_of(handoff: Handoff) -> list[str]:
    return [each.text for each in texts_of(handoff) if each.is_prose]


def excerpt(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= 70 else f'"{line[:67]}..."'


def _walk(name: str, value: object) -> Iterator[Text]:
    if isinstance(value, str):
        yield Text(name, value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _walk(name, item)
    elif is_dataclass(value):
        for field in fields(value):
            if field.name not in _NOT_THE_AUTHORS:
                key = "in" if field.name == "included" else field.name
                yield from _walk(f"{name}.{key}".lstrip("."), getattr(value, field.name))
