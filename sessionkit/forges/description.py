"""This module finds the plan in a pull request's description, as people really type one.

    ## Plan                 what follows is the plan, down to the next heading that is no deeper
    ## Out of scope         optional: a list of what will not be done
    ## Rejected             optional: a list of what was turned down, each as "WHAT: WHY"

Any level or letter case will do, and so will `**Plan**` or `Plan:`. A "Test plan" is no plan. Nor is a
section that holds only a template's own text, or a word such as "TODO" or "n/a". No command is ever taken
from here.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.handoffs import Check, Choice, Plan, Scope
from sessionkit.discipline.prose import is_placeholder, normalized, says_nothing
from sessionkit.discipline.pull_requests import PLAN_PROMPT
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.markup import as_lines, blocks_of, without_hidden_comments
from sessionkit.forges.wording import screened, title_of
from sessionkit.git.repository import Repository
from sessionkit.git.trees import entries_of, versions

# Every plan has a contract. An approval confirms this one.
CHECK_OF_A_PLAN = Check("as-planned", manual="The change does what the plan in its description says.")

_Part = Literal["plan", "out", "rejected"]
_TITLES: dict[_Part, str] = {
    "plan": r"((the|my|our|implementation|proposed) )?plan( of (action|attack|work))?",
    "out": r"(out of|not in) scope|non ?goals",
    "rejected": r"rejected( \w+)?|alternatives( considered| rejected)?",
}
_TEMPLATE_FOLDERS = ("", "docs", ".github", ".gitea", ".forgejo")
_DEEPER_THAN_ANY_HEADING = 7
# These are what people type for a heading, though Markdown takes none of them for one.
_WITHOUT_A_SPACE = r"(?P<signs>#{1,6})(?P<title>[^\W\d].*)"
_IN_HTML = r"(?i)(<details>\s*)?<(h(?P<level>[1-6])|summary)>(?P<title>.*)</(h[1-6]|summary)>"
_IN_BOLD = r"(\*\*|__)(?P<title>[^*_]+)\1:?\s*(?P<rest>.*)"
_WITH_A_COLON = r"(?P<title>[^:]{1,40})(:\s*(?P<rest>.*))?"
_ITEM_SIGN = r"^\s*([-*+•]|\d{1,3}[.)])(\s+|$)(\[[ xX]\]\s*)?"
_END_OF_A_SECTION = r"(?i)\s*(([-*_]\s*){3,}|</details>\s*)"
# A forge, a form or a habit puts these under whichever heading comes last.
_NO_PLAN = (
    r"(?i)[\W_]*((clos|fix|resolv|refs?|see)\w*:? \S*[#/]\d+|no response|not (needed|applicable|required)"
    r"|none( needed)?|no plan( needed)?|see (above|below|title)|[\w-]+-by: .*|generated (with|by) .*)[\W_]*"
)
_MOST_ITEMS = 20
_LONGEST_ITEM = 1_000
_NO_REASON = "No reason was given."


class _Heading(NamedTuple):
    first_line: int
    next_line: int
    level: int
    part: _Part | None  # None for a heading that means nothing here.
    rest: str = ""  # What follows on the same line, as in "Plan: retry once."


class Description:
    """The description of one pull request. `base` is the commit whose templates are no part of a plan."""

    def __init__(self, repo: Repository, base: str | None, pull: PullRequest) -> None:
        self._title = title_of(pull)
        self._sections: dict[_Part, list[str]] = {}
        self.has_a_plan_heading = False
        if "plan" not in pull.description.lower():  # Most descriptions then need no parser.
            return
        in_templates = {_bare(PLAN_PROMPT), *map(_bare, _lines_of_templates(repo, base))}
        for part, lines in _sections_of(without_hidden_comments(pull.description)):
            self.has_a_plan_heading |= part == "plan"
            if any(_says_something(line) and _bare(line) not in in_templates for line in lines):
                own_lines = [line for line in lines if not line.strip() or _bare(line) not in in_templates]
                self._sections.setdefault(part, []).extend(own_lines)

    @property
    def plan(self) -> Plan | None:
        """The plan as a draft that allows every path, or None if the description has none."""
        text = screened("\n".join(self._sections.get("plan", ())))
        if not text:
            return None
        return Plan(
            summary=self._title,
            scope=Scope(included=(text,), out=self._items_under("out"), paths=("**",)),
            rejected=tuple(map(_as_a_choice, self._items_under("rejected"))),
            assumptions=(),
            deferred=(),
            invalid_if=(),
        )

    def _items_under(self, part: _Part) -> tuple[str, ...]:
        """Return a section's list items and paragraphs, each on one line."""
        items = [""]
        for line in self._sections.get(part, ()):
            if not line.strip() or re.match(_ITEM_SIGN, line):
                items.append("")
            items[-1] += f" {re.sub(_ITEM_SIGN, '', line).strip()}"
        texts = [screened(item, _LONGEST_ITEM) for item in items[: _MOST_ITEMS * 10]]
        return tuple(filter(None, texts))[:_MOST_ITEMS]


def _sections_of(text: str) -> Iterator[tuple[_Part, list[str]]]:
    lines = as_lines(text)
    headings = list(_headings_in(lines))
    ends = [len(lines)] * len(headings)
    unended = None  # The index of the known heading whose section is going on.
    for index, heading in enumerate(headings):
        if unended is not None and (heading.part or heading.level <= headings[unended].level):
            ends[unended], unended = heading.first_line, None
        if heading.part:
            unended = index
    for heading, end in zip(headings, ends, strict=True):
        if heading.part:
            section = [heading.rest]
            for line in lines[heading.next_line : end]:
                if re.fullmatch(_END_OF_A_SECTION, line):
                    break
                section.append(line)
            yield heading.part, section


def _headings_in(lines: list[str]) -> Iterator[_Heading]:
    """Yield the headings in order, without any that is quoted, in a list, or code."""
    for token in blocks_of("\n".join(lines)):
        if token.level or not token.map:
            continue
        first, end = token.map
        if token.type == "heading_open":
            is_underlined = end - first > 1
            # An underline makes a heading of a whole paragraph, which may begin with one of ours.
            typed = _typed_heading(lines[first], first) if is_underlined else None
            if typed and typed.part and (typed.rest or end - first > 2):
                yield typed
            else:
                title, _, rest = lines[first].lstrip("# ").partition(": ")
                yield _Heading(first, end, int(token.tag[1]), _part_titled(title), rest)
        elif token.type in ("paragraph_open", "html_block"):
            yield from filter(None, (_typed_heading(lines[number], number) for number in range(first, end)))


def _typed_heading(line: str, number: int) -> _Heading | None:
    """Return the heading that the line is meant as, or None if it is ordinary text."""
    line, level = line.strip(), _DEEPER_THAN_ANY_HEADING
    if typed := re.fullmatch(_WITHOUT_A_SPACE, line):
        return _Heading(number, number + 1, len(typed["signs"]), _part_titled(typed["title"]))
    if typed := re.fullmatch(_IN_HTML, line):
        title = re.sub("<[^<>]*>", "", typed["title"])
        return _Heading(number, number + 1, int(typed["level"] or level), _part_titled(title))
    typed = re.fullmatch(_IN_BOLD, line) or re.fullmatch(_WITH_A_COLON, line)
    if typed is None:
        return None
    part, rest = _part_titled(typed["title"]), typed["rest"] or ""
    is_a_label = line.startswith(("**", "__")) or line.endswith(":")
    is_a_step = re.match(r"(?i)\W*(\d|steps?\b|phase|first|then|next)", line)
    ends_a_section = is_a_label and not rest and not is_a_step and len(typed["title"].split()) <= 3
    return _Heading(number, number + 1, level, part, rest) if part or ends_a_section else None


def _part_titled(title: str) -> _Part | None:
    """Return which section has this title, whatever its number, emoji, punctuation and remark in brackets."""
    words = normalized(re.sub(r"\([^()]*\)|:[\w+-]+:", "", title)).lstrip("0123456789 ")
    return next((part for part, pattern in _TITLES.items() if re.fullmatch(pattern, words)), None)


def _says_something(line: str) -> bool:
    text = re.sub(_ITEM_SIGN, "", line).strip()
    is_a_heading = text.startswith("#")
    return not (is_a_heading or is_placeholder(text) or says_nothing(text) or re.fullmatch(_NO_PLAN, text))


def _bare(line: str) -> str:
    """Return a line's words alone, so that a ticked box is still the template's own line."""
    return normalized(re.sub(_ITEM_SIGN, "", line)) or line.strip()


def _as_a_choice(item: str) -> Choice:
    what, *why = re.split(r": |,? (?:because|since) | [-\u2013\u2014] ", item, maxsplit=1)
    return Choice(what, why[0]) if what.strip() and why and why[0].strip() else Choice(item, _NO_REASON)


def is_a_template(path: str) -> bool:
    """Return whether a forge takes this file, or the files in this folder, as templates for pull requests."""
    folders = "|".join(re.escape(f"{folder}/") for folder in _TEMPLATE_FOLDERS if folder)
    return re.match(f"(?i)({folders})?pull_request_template", path) is not None


def _lines_of_templates(repo: Repository, commit: str | None) -> Iterator[str]:
    if commit is None:
        return
    entries = [path for folder in _TEMPLATE_FOLDERS for path in entries_of(repo, commit, folder)]
    places = list(filter(is_a_template, entries))
    files = versions(repo, commit, *places) if places else {}
    blobs = [object_id(version) for version in files.values() if is_regular_file(version)]
    for content in repo.objects(blobs).values():
        yield from as_lines(without_hidden_comments(content.decode(errors="replace")))
