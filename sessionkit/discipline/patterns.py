"""Path patterns, as in .gitignore: matching them to paths, and to one another."""

import re
from collections.abc import Callable
from functools import cache

_WILDCARD = re.compile(r"\*+|\?|\[[^\]]*\]")


def matches(patterns: tuple[str, ...], path: str) -> bool:
    if not patterns or patterns == ("**",):
        return bool(patterns)
    if path in patterns and pattern_for(path) == path and not any(each[0] == "!" for each in patterns):
        return True  # Most plans name their files, and compiling is slow.
    return _compiled(patterns)(_one_line(path))


def pattern_for(path: str) -> str:
    """A pattern that matches this path and no other that a person would confuse with it."""
    escaped = re.sub(r"([\\*?\[\]]|^[#!]| $)", r"\\\1", path)
    return re.sub("[\x00-\x1f\x7f\ud800-\udfff]", "?", escaped)


def is_valid(pattern: str) -> bool:
    try:
        _compiled((pattern,))
    except (ValueError, re.error):
        return False
    return True


def fixed_part(pattern: str) -> str:
    """The file or folder that the pattern names before any wildcard. The root is the empty string."""
    parts = []
    for part in pattern.removeprefix("./").strip("/").split("/"):
        if _WILDCARD.search(re.sub(r"\\.", "", part)):
            break
        parts.append(re.sub(r"\\(.)", r"\1", part))
    return "/".join(parts)


def path_and_parents(path: str) -> list[str]:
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
                trials.append(f"{fixed_part(outer)}/{name}".lstrip("/"))
    return any(matches(patterns, path) and matches((other,), path) for path in trials)


@cache
def _compiled(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # noqa: PLC0415

    return GitIgnoreSpec.from_lines(re.sub(r"^(!?)(\./)+", r"\1", text) for text in patterns).match_file


def _one_line(path: str) -> str:
    # pathspec's `**` stops at a newline, which would let such a path escape `govern`.
    return path.replace("\n", "\x0b")


def _examples(pattern: str) -> list[str]:
    path = re.sub(r"\\(.)", r"\1", _WILDCARD.sub("x", pattern.removeprefix("./").strip("/")))
    return [path, f"{path}/x"] if pattern.endswith("/") else [path]
