"""Whether a handoff says anything."""

import re
from collections.abc import Iterator
from dataclasses import fields, is_dataclass

from sessionkit.discipline.approval import relied_on
from sessionkit.discipline.case import Case
from sessionkit.discipline.rules.registry import Found, rule

_PLACEHOLDER = re.compile(
    r"\W*|\W*(todo|tbd|tbc|fixme|xxx+|placeholder|lorem ipsum.*)\W*|TODO:.*|<[^<>]*>", re.I | re.S
)


def is_placeholder(text: str) -> bool:
    return _PLACEHOLDER.fullmatch(text) is not None


@rule(
    "thin-handoff",
    when="A handoff holds placeholders (an error), or meets the minimum with nothing said (a warning).",
    why="The next session has nothing else to go on.",
    cure="Write what only you know. `[]` says that there is none, on purpose.",
)
def thin_handoff(case: Case) -> Iterator[Found]:
    for stream in case.active:
        for handoff in filter(None, (session.handoff for session in relied_on(case, stream))):
            for name, text in _texts("", handoff):
                if is_placeholder(text):
                    message = f"{name} is a placeholder: {text}"
                    yield Found(message, "Write it:", "sessionkit handoff", handoff.file or None, stream)


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts(name, item)
    elif is_dataclass(value):
        for field in fields(value):
            if field.name not in ("sealed", "digest", "file", "extra", "paths", "pins", "id"):
                yield from _texts(f"{name}.{field.name}".lstrip("."), getattr(value, field.name))
