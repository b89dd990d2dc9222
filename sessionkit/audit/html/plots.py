"""Plots made of HTML boxes, so that their text keeps its size on a narrow screen. Each states its figures."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log

from sessionkit.audit.html.markup import Content, Html, joined, tag
from sessionkit.audit.report import duration, share
from sessionkit.audit.statistics import ENOUGH, Share, Spread
from sessionkit.discipline.wording import count

_SHORTEST, _LONGEST = 30, 90 * 86400
_TIMES = {"1 min": 60, "1 h": 3600, "1 d": 86400, "7 d": 7 * 86400, "60 d": 60 * 86400}
_BINS = 40


def bars(rows: Sequence[tuple[str, int, str]]) -> Html:
    """Each row is a name, an amount and a colour's class."""
    most = max((amount for _, amount, _ in rows), default=0) or 1
    return tag(
        "div.plot",
        (
            _row(name, _box(f"bar.{kind}", 0, amount / most) if amount else None, f"{amount:,}")
            for name, amount, kind in rows
        ),
    )


def meter(part: Share) -> Html:
    return tag("div.meter", _box("bar.plain", 0, part.count / (part.of or 1)), aria_hidden="true")


def spreads(rows: Sequence[tuple[str, Spread]]) -> Html:
    """A histogram for each row, on one logarithmic axis, with the median marked."""
    ticks = {label: _along(seconds) for label, seconds in _TIMES.items()}
    drawn = []
    for name, spread in rows:
        bins = Counter(min(int(_along(seconds) * _BINS), _BINS - 1) for seconds in spread.seconds)
        tallest = max(3, *bins.values())
        boxes = [
            tag("i.bin", style=f"left:{place / _BINS:.1%};height:{number / tallest:.0%}")
            for place, number in sorted(bins.items())
        ]
        marks = [_grid(ticks), boxes, _mark("median", _along(spread.median or 0))]
        drawn.append(
            _row(name, marks, [tag("b", duration(spread.median)), f" ({count(spread.count, 'wait')})"])
        )
    return tag("div.plot.tall", drawn, _axis(ticks))


def intervals(rows: Sequence[tuple[str, Share, str]]) -> Html:
    """A dot for each share, and a band for its interval. Of too few there is only the band."""
    ticks = {f"{quarter / 4:.0%}": quarter / 4 for quarter in range(5)}
    drawn = []
    for name, part, kind in rows:
        band = _box(f"band.{kind}", *part.interval) if part.of else None
        dot = _mark(f"dot.{kind}", part.count / part.of) if part.of >= ENOUGH else None
        drawn.append(_row(name, [_grid(ticks), band, dot], share(part)))
    return tag("div.plot", drawn, _axis(ticks))


def columns(periods: Mapping[str, Mapping[str, int]], description: str) -> Html:
    """A stack for each period, of its counts by colour's class."""
    most = max(sum(counts.values()) for counts in periods.values())
    stacks = [
        tag(
            "div.stack",
            (
                tag(f"i.{kind}", style=f"height:{number / most:.2%}")
                for kind, number in counts.items()
                if number
            ),
            title="\n".join([name, *(f"{number} {kind}" for kind, number in counts.items() if number)]),
        )
        for name, counts in periods.items()
    ]
    names = list(periods)
    ends = tag("div.ends", (tag("span", name) for name in dict.fromkeys((names[0], names[-1]))))
    top = tag("div.top", f"{most:,}")
    return tag("div.columns", top, tag("div.stacks", stacks), ends, role="img", aria_label=description)


def timeline(spans: Sequence[tuple[float, float, str]], moments: Sequence[tuple[float, str]]) -> Html:
    """Places run from 0 to 1, and each comes with a colour's class."""
    marks = [_box(f"bar.{kind}", start, end) for start, end, kind in spans]
    return tag("span.timeline", marks, (_mark(f"dot.{kind}", at) for at, kind in moments), aria_hidden="true")


def legend(entries: Mapping[str, str]) -> Html:
    return tag("ul.legend", (tag("li", tag(f"i.{kind}"), words) for kind, words in entries.items()))


def _row(name: str, marks: Content, figure: Content) -> Html:
    track = tag("span.track", marks, aria_hidden="true")
    return tag("div.row", tag("span.name", name), track, tag("span.figure", figure))


def _axis(ticks: Mapping[str, float]) -> Html:
    labels = (tag("span", label, style=f"left:{at:.1%}") for label, at in ticks.items())
    return tag("div.row.axis", tag("span.track", labels), aria_hidden="true")


def _grid(ticks: Mapping[str, float]) -> Html:
    return joined(_mark("rule", at) for at in ticks.values())


def _box(kind: str, start: float, end: float) -> Html:
    return tag(f"i.{kind}", style=f"left:{start:.1%};width:{end - start:.1%}")


def _mark(kind: str, at: float) -> Html:
    return tag(f"i.{kind}", style=f"left:{at:.1%}")


def _along(seconds: float) -> float:
    return log(min(max(seconds, _SHORTEST), _LONGEST) / _SHORTEST) / log(_LONGEST / _SHORTEST)
