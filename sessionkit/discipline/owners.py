"""This module reads a CODEOWNERS file, and says who owns a path. The two kinds of forge read it differently.

              GitHub                               Gitea and Forgejo
a pattern     as in .gitignore, without ! and []   a regular expression for the whole path; ! turns it round
what counts   the last line that matches           every line that matches
an owner      @login, @org/team or an email        @login or @org/team; the @ may be left out
"""

import re
import warnings
from collections.abc import Callable
from typing import Literal, NamedTuple

from sessionkit.discipline.patterns import is_valid, matches

Dialect = Literal["github", "gitea"]
# Each forge takes the first of these files that exists.
OWNERS_FILES: dict[Dialect, tuple[str, ...]] = {
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitea": ("CODEOWNERS", "docs/CODEOWNERS", ".gitea/CODEOWNERS", ".forgejo/CODEOWNERS"),
}
_LOGIN_OR_TEAM = r"@[\w.-]+(/[\w.-]+)?"
_EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"
_WORD = r"(?:\\.?|[^\s\\])+"  # A backslash keeps the character after it, even a space, in the word.


class UnreadableLine(NamedTuple):
    """This is a line that the forge would skip or misread. `number` is None for a fault of the whole file."""

    number: int | None
    cause: str


class _Rule(NamedTuple):
    is_for: Callable[[str], bool]
    owners: tuple[str, ...]


class _Unreadable(Exception):
    """The line cannot be read. The message says why, and what to write."""


class Owners:
    """These are the rules of the CODEOWNERS file at `path`. The lines in `unreadable` give no rule."""

    def __init__(self, path: str, text: str, dialect: Dialect) -> None:
        self.path = path
        self.dialect = dialect
        self.unreadable: list[UnreadableLine] = []
        self._rules: list[_Rule] = []
        self._owners_by_path: dict[str, tuple[str, ...]] = {}
        read_line = _github_rule if dialect == "github" else _gitea_rule
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            try:
                if rule := read_line(line):
                    self._rules.append(rule)
            except _Unreadable as error:
                self.unreadable.append(UnreadableLine(number, str(error)))

    @property
    def everyone(self) -> set[str]:
        """All the owners that the file names."""
        return {owner for rule in self._rules for owner in rule.owners}

    def of(self, path: str) -> tuple[str, ...]:
        """Return the owners of a path, sorted and in lower case. There are none if nobody owns it."""
        if path not in self._owners_by_path:
            owners: set[str] = set()
            for rule in reversed(self._rules):
                if rule.is_for(path):
                    owners.update(rule.owners)
                    if self.dialect == "github":
                        break
            self._owners_by_path[path] = tuple(sorted(owners))
        return self._owners_by_path[path]


def _github_rule(line: str) -> _Rule | None:
    words = re.findall(_WORD, re.sub(r"(^|\s)#.*", "", line))
    if not words:
        return None
    pattern, *owners = words
    if pattern.startswith(("!", r"\#")) or re.search(r"(?<!\\)\[", pattern) or not is_valid(pattern):
        raise _Unreadable(f"GitHub cannot read the pattern {pattern}. Write it without !, [ ] or \\#.")
    for owner in owners:
        if not re.fullmatch(f"{_LOGIN_OR_TEAM}|{_EMAIL}", owner):
            raise _Unreadable(f"{owner} is no owner. Write @login, @org/team or an email.")
    # Most paths lack the pattern's longest word, which is far quicker to see than whether it matches.
    needed_word = max(re.split(r"\\.|[*?/]|^\./", pattern), key=len)

    def is_for(path: str) -> bool:
        if needed_word not in path or not matches((pattern,), path):
            return False
        # Unlike in .gitignore, `docs/*` stops at the files that lie directly in that folder.
        folder = path.rpartition("/")[0]
        return not (pattern.endswith("/*") and folder and matches((pattern,), folder))

    return _Rule(is_for, tuple(owner.casefold() for owner in owners))


def _gitea_rule(line: str) -> _Rule | None:
    before_the_comment = re.match(r"(?:\\.?|[^#\\])*", line)
    assert before_the_comment  # It may be empty.
    words = [re.sub(r"\\(.?)", r"\1", word) for word in re.findall(_WORD, before_the_comment[0])]
    if not words:
        return None
    pattern, *names = words
    if not names:
        raise _Unreadable(f"{pattern} has no owner. Add @login or @org/team, or take the line out.")
    owners = tuple(f"@{name.removeprefix('@')}".casefold() for name in names)
    for name, owner in zip(names, owners, strict=True):
        if not re.fullmatch(_LOGIN_OR_TEAM, owner):
            raise _Unreadable(f"{name} is no owner. Write @login or @org/team.")
    is_negative = pattern.startswith("!")
    expression = _compiled(pattern.removeprefix("!").removeprefix("/"))
    return _Rule(lambda path: bool(expression.search(path)) != is_negative, owners)


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # Python only warns of [[:alpha:]], and then misreads it.
            re.compile(pattern)  # Between the anchors, a pattern such as `*.md` would pass.
            return re.compile(f"^{pattern}$")
    except (re.error, Warning, OverflowError) as error:
        raise _Unreadable(
            f"{pattern} cannot be read as a regular expression, which Gitea and Forgejo take here ({error}). "
            "For a folder, write src/.* and for every file, .*"
        ) from error
