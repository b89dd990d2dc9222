"""How the streams of one branch relate to one another."""

from collections.abc import Iterable, Sequence

from sessionkit.discipline.fold import position
from sessionkit.discipline.stream import Stream


def under_way(streams: Iterable[Stream]) -> list[Stream]:
    """Those that are neither dropped nor, as a proof of concept, replaced by their promotion."""
    going = [stream for stream in streams if not position(stream).drop]
    followed = {stream.header.follows for stream in going}
    return [stream for stream in going if not (stream.header.poc and stream.name in followed)]


def on_top(streams: Sequence[Stream]) -> list[Stream]:
    """Those that none of the others is stacked on."""
    below = {stream.header.stacked_on for stream in streams}
    return [stream for stream in streams if stream.name not in below]
