"""The streams on the base that a handoff may have been copied from."""

import re

from sessionkit.discipline.case import Case
from sessionkit.discipline.fold import position
from sessionkit.discipline.quality.emptiness import is_long_form
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.store.streams import folders_holding, streams_at

_MOST = 5


def namesakes(change: Change, case: Case) -> tuple[Stream, ...]:
    """It searches every landed record, so it runs only for a handoff that is being sealed."""
    new = [each for stream in case.active for each in position(stream).standing if not each.file]
    if not new or not is_long_form(new[0]) or change.base is None:
        return ()
    folders = folders_holding(change.repo, change.base, [_searchable(new[0].summary)])
    return tuple(streams_at(change.repo, change.base, folders[-_MOST:]))


def _searchable(summary: str) -> str:
    """The longest stretch of its start that YAML would neither escape nor fold."""
    stretches: list[str] = re.findall(r"[\w ,.-]+", summary[:50])
    return max(stretches, key=len, default="summary").strip()
