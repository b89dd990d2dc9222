"""References to a conversation that the reader was not in."""

import re
from collections.abc import Iterator

from sessionkit.discipline.handoffs import Handoff
from sessionkit.discipline.quality.texts import texts_of

_ELSEWHERE = (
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
# An address, an issue, a ticket or a file.
_SOURCE = r"://|[#!]\d|\b[A-Z]{2,}[- ]?\d|\w/\w|\w\w\.[a-z]{2,4}\b"


def dangling_references(handoff: Handoff) -> Iterator[str]:
    reported = set()
    for each in texts_of(handoff):
        if each.is_prose and each.text not in reported and (phrase := dangling(each.text)):
            reported.add(each.text)
            yield f'{each.field} says "{phrase}", and the reader has only this handoff.'


def dangling(text: str) -> str | None:
    """The phrase, unless it is quoted or goes on to name its source."""
    found = re.search(_ELSEWHERE, re.sub(_QUOTED, "_", text), re.I)
    return found[0] if found and not re.search(_SOURCE, text.partition(found[0])[2]) else None
