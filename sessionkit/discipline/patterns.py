"""This module matches path patterns, written as in .gitignore, to paths and to one another."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

# A plain pattern has no exception, escape, class or `?`, so its words appear in every path that it matches.
_PLAIN = re.compile(r"(?!\./)/?[\w.*-]+(/[\w.*-]+)*/?")
_WILDCARD = re.compile(r"\*+|\?|\[[^\]]*\]")
_ESCAPED = r"\\(.)"
_ENDS_IN_A_FILE_NAME = r"\w\.\w+$"


@lru_cache(2**15)
def matches(patterns: tuple[str, ...], path: str) -> bool:
    """Return whether the list of patterns matches the path, as a .gitignore file of those lines would."""
    if not _are_plain(patterns):
        return _compiled(patterns)(_one_line(path))
    # pathspec is slow to load, so it is not asked where a pattern cannot match or plainly does.
    possible = tuple(pattern for pattern in patterns if all(word in path for word in _words_in(pattern)))
    if not possible:
        return False
    return any(_plainly_matches(pattern, path) for pattern in possible) or _compiled(possible)(
        _one_line(path)
    )


def pattern_for(path: str) -> str:
    """Return a pattern that matches this path, and no other that a person would confuse with it."""
    escaped = re.sub(r"([\\*?\[\]]|^[#!]| $)", r"\\\1", path)
    # A control character or an undecodable byte cannot be typed, so a wildcard stands for it.
    return re.sub("[\x00-\x1f\x7f\ud800-\udfff]", "?", escaped)


def is_named_by(commands: Iterable[str], path: str) -> bool:
    """Return whether one of the commands names the path, as `pytest tests/test_retry.py::test_cap` does."""
    as_a_whole_word = rf"(?<![\w./-])(\./)?{re.escape(path)}(?![\w./-])"
    return any(path in command and re.search(as_a_whole_word, command) for command in commands)


def is_valid(pattern: str) -> bool:
    """Return whether the text can be used as a pattern."""
    if _PLAIN.fullmatch(pattern):
        return True
    try:
        _compiled((pattern,))
    except (ValueError, re.error):
        return False
    return True


def fixed_part(pattern: str) -> str:
    """Return the file or folder that the pattern names before any wildcard. The root is the empty string."""
    parts = []
    for part in pattern.removeprefix("./").strip("/").split("/"):
        if _WILDCARD.search(re.sub(_ESCAPED, "", part)):
            break
        parts.append(re.sub(_ESCAPED, r"\1", part))
    return "/".join(parts)


def path_and_parents(path: str) -> list[str]:
    """Return the path and each folder that holds it. The last is the root, as the empty string."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def overlap(patterns: tuple[str, ...], other: str) -> bool:
    """Return whether some path could match both `patterns` and `other`.

    Only the likeliest paths are tried, so an exotic pair may be missed.
    """
    if other.startswith("!"):
        return False
    trials = _examples(other)
    for pattern in patterns:
        trials += _examples(pattern)
        # One may name a folder and the other a kind of file, as src/** and *.py do.
        for outer, inner in ((pattern, other), (other, pattern)):
            if not re.search(_ENDS_IN_A_FILE_NAME, outer):
                name = _examples(inner)[0].rpartition("/")[2]
                trials.append(f"{fixed_part(outer)}/{name}".lstrip("/"))
    return any(matches(patterns, path) and matches((other,), path) for path in trials)


def _plainly_matches(pattern: str, path: str) -> bool:
    if pattern in (path, f"/{path}", "**"):
        return True
    return pattern.endswith("/**") and path.startswith(pattern.removesuffix("**"))


@cache
def _compiled(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # noqa: PLC0415

    # People write `./src`, which in a .gitignore file would match nothing.
    lines = [re.sub(r"^(!?)(\./)+", r"\1", pattern) for pattern in patterns]
    return GitIgnoreSpec.from_lines(lines).match_file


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
    """Return paths that the pattern matches, with `x` for each wildcard."""
    path = re.sub(_ESCAPED, r"\1", _WILDCARD.sub("x", pattern.removeprefix("./").strip("/")))
    return [path, f"{path}/x"] if pattern.endswith("/") else [path]
