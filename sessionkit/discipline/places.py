"""Comparing path patterns with one another, before there is any file to match them against."""

import re

from sessionkit.discipline.patterns import matches

_WILDCARD = re.compile(r"\*+|\?|\[[^\]]*\]")


def place_of(pattern: str) -> str:
    """The file or folder that the pattern names before any wildcard. The root is the empty string."""
    parts = []
    for part in pattern.removeprefix("./").strip("/").split("/"):
        if _WILDCARD.search(re.sub(r"\\.", "", part)):
            break
        parts.append(re.sub(r"\\(.)", r"\1", part))
    return "/".join(parts)


def places_above(path: str) -> list[str]:
    """The path and each folder that holds it, the root last."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def overlap(patterns: tuple[str, ...], other: str) -> bool:
    """Whether some path could match both. It tries the likeliest paths, so an exotic pair may be missed."""
    if other.startswith("!"):
        return False
    trials = [*_examples(other)]
    for pattern in patterns:
        trials += _examples(pattern)
        # One may name a folder and the other a kind of file, as src/** and *.py do.
        for outer, inner in ((pattern, other), (other, pattern)):
            name = _examples(inner)[0].rpartition("/")[2]
            if not re.search(r"\w\.\w+$", outer):
                trials.append(f"{place_of(outer)}/{name}".lstrip("/"))
    return any(matches(patterns, path) and matches((other,), path) for path in trials)


def _examples(pattern: str) -> list[str]:
    path = re.sub(r"\\(.)", r"\1", _WILDCARD.sub("x", pattern.removeprefix("./").strip("/")))
    return [path, f"{path}/x"] if pattern.endswith("/") else [path]
