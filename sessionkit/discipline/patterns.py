"""Path patterns, as in .gitignore: matching them to paths, and to one another."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

_PLAIN = re.compile(r"(?!\./)/?[\w.*-]+(/[\w.*-]+)*/?")  # With no exception, escape or class.
_WILDCARD = re.compile(r"\*+|\?|\[[^\]]*\]")


@lru_cache(2**15)
def matches(patterns: tuple[str, ...], path: str) -> bool:
    """pathspec is slow to load, so it is not asked where a pattern names the path or cannot match."""
    if not _are_plain(patterns):
        return _compiled(patterns)(_one_line(path))
    possible = tuple(each for each in patterns if all(word in path for word in _words_in(each)))
    certain = (path, f"/{path}", "**")
    if any(each in certain or (each[-3:] == "/**" and path.startswith(each[:-2])) for each in possible):
        return True
    return bool(possible) and _compiled(possible)(_one_line(path))


def pattern_for(path: str) -> str:
    """A pattern that matches this path and no other that a person would confuse with it."""
    escaped = re.sub(r"([\\*?\[\]]|^[#!]| $)", r"\\\1", path)
    return re.sub("[\x00-\x1f\x7f\ud800-\udfff]", "?", escaped)


def is_named_by(commands: Iterable[str], path: str) -> bool:
    """Return whether one of the commands names the path, as `pytest tests/test_retry.py::test_cap` does."""
    runs = [each for each in commands if path in each]
    return any(re.search(rf"(?<![\w./-])(\./)?{re.escape(path)}(?![\w./-])", each) for each in runs)


def is_valid(pattern: str) -> bool:
    try:
        _ = _PLAIN.fullmatch(pattern) or _compiled((pattern,))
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


@cache
def _are_plain(patterns: tuple[str, ...]) -> bool:
    return all(map(_PLAIN.fullmatch, patterns))


@cache
def _words_in(pattern: str) -> list[str]:
    return re.split(r"[*/]+", pattern)


def _one_line(path: str) -> str:
    # pathspec's `**` stops at a newline, which would let such a path escape `govern`.
    return path.replace("\n", "\x0b")


def _examples(pattern: str) -> list[str]:
    path = re.sub(r"\\(.)", r"\1", _WILDCARD.sub("x", pattern.removeprefix("./").strip("/")))
    return [path, f"{path}/x"] if pattern.endswith("/") else [path]
