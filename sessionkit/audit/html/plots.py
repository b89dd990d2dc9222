"""This module draws plots out of HTML boxes, so that their text keeps its size on a narrow screen.

Each plot also states its figures in words. A `colour` is a class of page.css, and a `position` runs from 0 at
the left of a plot to 1 at its right.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log
from typing import NamedTuple

from sessionkit.audit.html.markup import Content, Html, joined, tag
from sessionkit.audit.report import DAY, HOUR, MINUTE, duration, share_words
from sessionkit.audit.statistics import SMALLEST_SAMPLE, Share, Spread
from sessionkit.discipline.wording import count

# The logarithmic axis of time, in seconds.
_SHORTEST_TIME, _LONGEST_TIME = 30, 90 * DAY
_TIME_TICKS = {"1 min": MINUTE, "1 h": HOUR, "1 d": DAY, "7 d": 7 * DAY, "60 d": 60 * DAY}
_PERCENT_TICKS = {"0%": 0.0, "25%": 0.25, "50%": 0.5, "75%": 0.75, "100%": 1.0}
_BINS = 40
_LEAST_FULL_BIN = 3  # So that a single wait is not drawn as a peak.


class Bar(NamedTuple):
    name: str
    amount: int
    colour: str = "plain"


class Band(NamedTuple):
    """A coloured part of a timeline, between two positions."""

    start: float
    end: float
    colour: str


class Dot(NamedTuple):
    position: float
    colour: str


def bar_chart(bars: Sequence[Bar]) -> Html:
    """Return a row for each bar. The largest fills the width."""
    largest = max((bar.amount for bar in bars), default=0)
    rows = []
    for name, amount, colour in bars:
        box = _box(f"bar.{colour}", 0, amount / largest) if amount else None
        rows.append(_row(name, box, f"{amount:,}"))
    return tag("div.plot", rows)


def meter(share: Share) -> Html:
    """Return one bar, filled as far as the share."""
    fraction = share.count / share.of if share.of else 0
    return tag("div.meter", _box("bar.plain", 0, fraction), aria_hidden="true")


def histograms(spreads: Mapping[str, Spread]) -> Html:
    """Return a named histogram for each spread, all on one logarithmic axis, with the median marked."""
    ticks = {label: _position_of_time(seconds) for label, seconds in _TIME_TICKS.items()}
    rows = []
    for name, spread in spreads.items():
        marks = [_grid(ticks), _bins(spread), _mark("median", _position_of_time(spread.median or 0))]
        figure = [tag("b", duration(spread.median)), f" ({count(spread.count, 'wait')})"]
        rows.append(_row(name, marks, figure))
    return tag("div.plot.tall", rows, _axis(ticks))


def interval_chart(shares: Sequence[tuple[str, Share, str]]) -> Html:
    """Return, for each name, share and colour, a band for the 95% interval and a dot for the share itself.

    A share of too few gets only the band.
    """
    rows = []
    for name, share, colour in shares:
        band = _box(f"band.{colour}", *share.interval) if share.of else None
        dot = _mark(f"dot.{colour}", share.count / share.of) if share.of >= SMALLEST_SAMPLE else None
        rows.append(_row(name, [_grid(_PERCENT_TICKS), band, dot], share_words(share)))
    return tag("div.plot", rows, _axis(_PERCENT_TICKS))


def stacked_columns(periods: Mapping[str, Mapping[str, int]], description: str) -> Html:
    """Return a column for each named period, in which its counts are stacked by colour."""
    tallest = max(sum(counts.values()) for counts in periods.values())
    columns = [_column(name, counts, tallest) for name, counts in periods.items()]
    names = list(periods)
    first_and_last = dict.fromkeys((names[0], names[-1]))
    return tag(
        "div.columns",
        tag("div.top", f"{tallest:,}"),
        tag("div.stacks", columns),
        tag("div.ends", (tag("span", name) for name in first_and_last)),
        role="img",
        aria_label=description,
    )


def timeline(bands: Sequence[Band], dots: Sequence[Dot]) -> Html:
    """Return one thin line with these bands and dots on it."""
    boxes = [_box(f"bar.{band.colour}", band.start, band.end) for band in bands]
    marks = [_mark(f"dot.{dot.colour}", dot.position) for dot in dots]
    return tag("span.timeline", boxes, marks, aria_hidden="true")


def legend(meanings: Mapping[str, str]) -> Html:
    """Return a swatch of each colour, beside what it means."""
    return tag("ul.legend", (tag("li", tag(f"i.{colour}"), words) for colour, words in meanings.items()))


def _bins(spread: Spread) -> list[Html]:
    counts = Counter(min(int(_position_of_time(seconds) * _BINS), _BINS - 1) for seconds in spread.seconds)
    full_height = max(_LEAST_FULL_BIN, *counts.values())
    return [
        tag("i.bin", style=f"left:{index / _BINS:.1%};height:{number / full_height:.0%}")
        for index, number in sorted(counts.items())
    ]


def _column(name: str, counts: Mapping[str, int], tallest: int) -> Html:
    present = {colour: number for colour, number in counts.items() if number}
    boxes = [tag(f"i.{colour}", style=f"height:{number / tallest:.2%}") for colour, number in present.items()]
    tooltip = [name, *(f"{number} {colour}" for colour, number in present.items())]
    return tag("div.stack", boxes, title="\n".join(tooltip))


def _row(name: str, marks: Content, figure: Content) -> Html:
    track = tag("span.track", marks, aria_hidden="true")
    return tag("div.row", tag("span.name", name), track, tag("span.figure", figure))


def _axis(ticks: Mapping[str, float]) -> Html:
    labels = (tag("span", label, style=f"left:{position:.1%}") for label, position in ticks.items())
    return tag("div.row.axis", tag("span.track", labels), aria_hidden="true")


def _grid(ticks: Mapping[str, float]) -> Html:
    return joined(_mark("rule", position) for position in ticks.values())


def _box(classes: str, start: float, end: float) -> Html:
    return tag(f"i.{classes}", style=f"left:{start:.1%};width:{end - start:.1%}")


def _mark(classes: str, position: float) -> Html:
    return tag(f"i.{classes}", style=f"left:{position:.1%}")


def _position_of_time(seconds: float) -> float:
    on_the_axis = min(max(seconds, _SHORTEST_TIME), _LONGEST_TIME)
    return log(on_the_axis / _SHORTEST_TIME) / log(_LONGEST_TIME / _SHORTEST_TIME)
