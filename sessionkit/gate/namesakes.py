"""The streams on the base that a handoff may have been copied from."""

import re

from sessionkit.discipline.case import Case
from sessionkit.discipline.fold import position
from sessionkit.discipline.layout import STREAMS, folder_of
from sessionkit.discipline.quality.emptiness import is_long_form
from sessionkit.discipline.stream import Stream
from sessionkit.gate.change import Change
from sessionkit.store.git import decode
from sessionkit.store.streams import streams_at

_MOST = 5


def namesakes(change: Change, case: Case) -> tuple[Stream, ...]:
    """It searches every landed record, so it runs only for a handoff that is being sealed."""
    new = [each for stream in case.active for each in position(stream).standing if not each.file]
    if not new or not is_long_form(new[0]) or change.base is None:
        return ()
    pattern = f"-e{_searchable(new[0].summary)}"
    found = change.repo.attempt("grep", "-l", "-z", "-F", "--no-color", pattern, change.base, "--", STREAMS)
    paths = (name.removeprefix(f"{change.base}:") for name in decode(found.stdout).split("\0")[:-1])
    return tuple(streams_at(change.repo, change.base, sorted(set(map(folder_of, paths)))[-_MOST:]))


def _searchable(summary: str) -> str:
    """The longest stretch of its start that YAML would neither escape nor fold."""
    stretches: list[str] = re.findall(r"[\w ,.-]+", summary[:50])
    return max(stretches, key=len, default="summary").strip()
