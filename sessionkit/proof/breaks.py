"""This module makes *breaks*: small faults in the lines that a change wrote, which its tests ought to notice.

    kind       before                     after
    negate     if tries > 3:              if not (tries > 3):
    delete     queue.clear()              pass
    undo       a hunk of the change       the lines that it replaced
    swap       total + 1                  total - 1
    string     "utf-8"                    "XXutf-8"

The first three are the likeliest to be noticed, so they come first, in turns. Breaks in a function come
before any outside one. Lines that only log, import or word an error get none, since nobody should have to
test those.
"""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Literal, NamedTuple, TypeVar

from sessionkit.proof.sources import CLOSING, OPENING, STRING, Source
from sessionkit.store.hunks import spans

T = TypeVar("T")
Kind = Literal["negate", "delete", "undo", "swap", "string"]

_KINDS: tuple[Kind, ...] = ("negate", "delete", "undo", "swap", "string")
_LONGEST_LINE = 400  # A longer one is generated, or data.
_LONGEST_STATEMENT = 4_000
_LONGEST_QUOTE = 100
_MOST_SWAPS_IN_A_LINE = 2
_SAYS_NOT = ("Python", "Cython", "Lua", "Nimrod", "Elixir", "OCaml", "Haskell")  # The others say `!`.
_HAS_NO_TYPES = ("Python", "JavaScript", "JSX", "Ruby", "Lua", "PHP", "Perl")
_NOT_WORTH_A_TEST = re.compile(
    # Imports, decorators and assertions
    r"(import|from|use|using|package|require\w*|include|export \*)\b|(const|let|var) .* = require\(|@"
    r"|.*\bTYPE_CHECKING\b|if __name__|(debugger|(debug_)?assert\w*|unreachable)\b"
    # Logging
    r"|([\w.]*\b|_)(log|logg(er|ing)|console|warnings|tracing|LOG(GER)?)(\.|::)\w+!?\s*\("
    r"|(warn\w*|debug|trace|info|deprecat\w*)\b!?[ (]"
)
_MARKED_AS_UNTESTED = re.compile(r"pragma: no cover|(istanbul|[cv]8) ignore|:nocov:|LCOV_EXCL")
_WORDS_AN_ERROR = re.compile(
    r"\b(raise|throw|panic|Errorf|errors\.New|\w*(Error|Exception|Warning))\b|\b(msg|message) ="
)
_CONDITION = re.compile(r"(?<![\w.])(if|elif|elsif|elseif|unless|while|until)\b\s*(?!\s|let\b)")
_END_OF_A_CONDITION = re.compile(r"[][(){};\n]|:(?!=)|\b(then|do|else|for)\b")
_GOES_ON = re.compile(r"([-+*/%=&|^<>,.?\\]|\b(and|or|not|in))$")
_IS_NO_PLAIN_STATEMENT = re.compile(
    r"[^\w*$@]|(if|el(se|if|sif)|for|while|do|try|catch|except|finally|switch|case|default|when|match|with|end"
    r"|begin|rescue|ensure|unless|until|def|class|module|fn|func|function|type|struct|enum|let|const|var|val"
    r"|global|nonlocal|pass|fi|done|esac|then|private|public|protected)\b"
    r"|[\w, ]+:=|[\w<>\[\],.*&]+ +[*&]?\w+ *(=|;)(?<!return)|[\w.]+ *:(?!:)"
)
_JUMP = re.compile(r"(return|raise|throw|yield|await|break|continue|next|del|delete|defer|go)\b")
_SWAPS = {
    **{"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<"},
    **{"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*", "+=": "-=", "-=": "+="},
    **{"&&": "||", "||": "&&", "and": "or", "or": "and", "is not": "is", "is": "is not", "not in": "in"},
    **{"true": "false", "false": "true", "True": "False", "False": "True"},
}
_OPERATORS = "|".join(map(re.escape, sorted(_SWAPS, key=len, reverse=True)))
# An operator has a space on each side, which tells it from a generic's bracket or a pointer.
_SWAPPABLE = re.compile(
    rf"(?<=\S )({_OPERATORS})(?=\s|$)|\b([Tt]rue|[Ff]alse)\b|(?<![\w.])(0|[1-9]\d{{0,8}})(?![\w.])"
)


class Break(NamedTuple):
    """`new` takes the place of the source's text from the offset `start` up to `stop`. It is about `line`."""

    source: Source
    line: int
    kind: Kind
    start: int
    stop: int
    new: str

    @property
    def text(self) -> str:
        """The whole file, with the break in it."""
        return self.source.text[: self.start] + self.new + self.source.text[self.stop :]

    @property
    def place(self) -> tuple[str, int]:
        return self.source.path, self.line

    @property
    def is_telling(self) -> bool:
        """Whether its line is untested if no test notices it. An undo or a string may be harmless."""
        return self.kind in ("negate", "delete", "swap")

    @property
    def words(self) -> str:
        """What was done, as in "deleted `queue.clear()`"."""
        source = self.source
        if self.kind == "undo":
            return "undid the edit"
        if self.kind == "delete":
            return f"deleted {_quoted(source.text[self.start : self.stop])}"
        first, last = source.span_of(self.line), source.span_of(source.line_at(self.stop - 1))
        broken = source.text[first.start : self.start] + self.new + source.text[self.stop : last.stop]
        return f"changed it to {_quoted(broken)}"

    def parses(self) -> bool:
        """Return False if it is known, without a run, that the broken file cannot be loaded."""
        return self.source.language != "Python" or _is_python(self.text) or not _is_python(self.source.text)


def breaks_in(old: str, new: Source) -> list[Break]:
    """Return the breaks for one file's edit. Its hunks take turns, so the first breaks reach them all."""
    old_lines = old.split("\n")
    of_each_hunk = []
    for removed, added in spans(*(text.encode(errors="surrogateescape") for text in (old, new.text))):
        replaced = old_lines[removed.start - 1 : removed.stop - 1]
        # A line that was only indented anew or moved within the hunk is not the change's own.
        kept = {line.strip() for line in replaced}
        lines = [line for line in range(added.start, added.stop) if _is_worth_breaking(new, line)]
        written = [
            line
            for line in lines
            if new.text[new.start_of(line) : new.start_of(line + 1)].strip() not in kept
        ]
        on_lines = chain.from_iterable(_breaks_on(new, line) for line in written)
        of_each_hunk.append([*on_lines, *_undoing(new, range(added.start, added.stop), replaced)])
    return list(_in_turns(of_each_hunk))


def in_order_of_promise(of_each_file: Iterable[list[Break]]) -> list[Break]:
    """Return all the breaks, those that are likeliest to be noticed first. Files and kinds take turns."""
    breaks = list(_in_turns(of_each_file))

    def of_kinds(kinds: Iterable[Kind], among: list[Break]) -> Iterator[Break]:
        return _in_turns([found for found in among if found.kind == kind] for kind in kinds)

    inside = [found for found in breaks if found.source.is_in_a_function(found.line) or found.kind == "undo"]
    outside = [
        found for found in breaks if not found.source.is_in_a_function(found.line) and found.kind != "undo"
    ]
    weaker = _in_turns([of_kinds(["swap", "string"], inside), of_kinds(_KINDS, outside)])
    strong = of_kinds(["negate", "delete", "undo"], inside)
    return [*islice(strong, 3), *_in_turns([strong, weaker])]


def _in_turns(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first of each group, then the second of each, and so on."""
    return (item for turn in zip_longest(*groups) for item in turn if item is not None)


def _is_worth_breaking(source: Source, line: int) -> bool:
    if not 0 < len(source.span_of(line)) <= _LONGEST_LINE or source.is_in_the_tests(line):
        return False
    return not any(
        (_NOT_WORTH_A_TEST.match(source.masked_line(number)) and not _assigns_a_field(source, number))
        or _MARKED_AS_UNTESTED.search(source.text, source.start_of(number), source.start_of(number + 1))
        for number in (line, *source.headings_above(line))
    )


def _assigns_a_field(source: Source, line: int) -> bool:
    """Return whether a line's `@` is Ruby's, and so no decorator."""
    return source.language in ("Ruby", "Crystal") and source.masked_line(line).startswith("@")


def _breaks_on(source: Source, line: int) -> Iterator[Break]:
    yield from _negating(source, line)
    if source.is_a_script or source.is_in_a_function(line):
        yield from _deleting(source, line)
    yield from islice(_swapping(source, line), _MOST_SWAPS_IN_A_LINE)
    yield from islice(_changing_strings(source, line), 1)


def _negating(source: Source, line: int) -> Iterator[Break]:
    span = source.span_of(line)
    if keyword := _CONDITION.search(source.mask, span.start, span.stop):
        start, stop = _condition_from(source, keyword.end())
        if condition := source.text[start:stop].rstrip():
            word = "not" if source.language in _SAYS_NOT else "!"
            space = " " if word == "not" or source.language == "Bash" else ""
            yield Break(source, line, "negate", start, start + len(condition), f"{word}{space}({condition})")


def _condition_from(source: Source, start: int) -> tuple[int, int]:
    """Return the offsets of the condition that begins here. They are equal if its end cannot be found."""
    mask, depth = source.mask, 0
    for sign in _END_OF_A_CONDITION.finditer(mask, start, start + _LONGEST_STATEMENT):
        word, at = sign[0], sign.start()
        if word in "([" or (word == "{" and (depth or source.is_python)):
            depth += 1
        elif depth:
            depth -= word in CLOSING
            is_in_its_own_brackets = not depth and word == ")" and mask[start] == "(" and not source.is_python
            if is_in_its_own_brackets and not re.match(r" *[-+*/%=&|<>.!]", mask[at + 1 : at + 9]):
                return start + 1, at
        elif word == ";" and source.language == "Go":  # What came before is a statement.
            start = at + 2
        elif (word != ":" or source.is_python) and not (
            word == "\n" and _GOES_ON.search(mask[start:at].rstrip())
        ):
            return start, start + len(mask[start:at].rstrip())
    return start, start


def _deleting(source: Source, line: int) -> Iterator[Break]:
    masked, start = source.masked_line(line), source.span_of(line).start
    is_plain = _JUMP.match(masked) or not _IS_NO_PLAIN_STATEMENT.match(masked)
    stop = _end_of_statement(source, start) if is_plain and _begins_a_statement(source, line) else None
    if stop is None or re.fullmatch(r"return( (None|nil|undefined))?;?", source.mask[start:stop]):
        return
    is_the_functions_result = masked.startswith("return") and not _is_conditional(source, line)
    if is_the_functions_result and source.language not in _HAS_NO_TYPES:
        return  # That would not compile.
    nothing = "pass" if source.is_python else {"Ruby": "nil", "Bash": ":"}.get(source.language, "")
    yield Break(source, line, "delete", start, stop, nothing or (";" if source.mask[stop - 1] == ";" else ""))


def _begins_a_statement(source: Source, line: int) -> bool:
    if source.bracket_around(line) not in (("",) if source.is_python else ("", "{")):
        return False
    start = source.start_of(line)
    before = source.mask[max(0, start - _LONGEST_STATEMENT) : start]
    is_after_a_blocks_arguments = re.search(r"(do|\{) *\|[^|\n]*\|\s*$", before[-_LONGEST_LINE:])
    return not before.endswith(STRING) and bool(
        is_after_a_blocks_arguments or not _GOES_ON.search(before.rstrip()[-9:])
    )


def _end_of_statement(source: Source, start: int) -> int | None:
    """Return the offset just past the statement, or None if it opens a block or is an item of a list."""
    mask, depth = source.mask, 0
    for sign in re.finditer(r"[][(){}\n]|\Z", mask[start : start + _LONGEST_STATEMENT]):
        if sign[0] and sign[0] != "\n":
            depth += 1 if sign[0] in OPENING else -1
        elif not depth:
            statement = mask[start : start + sign.start()].rstrip()
            if re.search(r"([,:]|\bdo( *\|.*\|)?|= *(if|case|begin)\b.*)$", statement[-_LONGEST_LINE:]):
                return None
            is_chained = re.match(r"\s*&?\.", mask[start + sign.end() : start + sign.end() + _LONGEST_LINE])
            if not _GOES_ON.search(statement[-9:]) and not is_chained:
                return start + len(statement)
        if depth < 0:
            break
    return None


def _is_conditional(source: Source, line: int) -> bool:
    heading = source.masked_line(source.headings_above(line)[-1])
    return re.search(r"\b(if|case|for|while)\b", heading) is not None


def _swapping(source: Source, line: int) -> Iterator[Break]:
    span = source.span_of(line)
    if re.match(
        r"(class|def|module|func|fn|type)\b", source.masked_line(line)
    ) and "=" not in source.masked_line(line):
        return
    for found in _SWAPPABLE.finditer(source.mask, span.start, span.stop):
        new = str(int(found[0]) + 1) if found[0].isdigit() else _SWAPS[found[0]]
        yield Break(source, line, "swap", found.start(), found.end(), new)


def _changing_strings(source: Source, line: int) -> Iterator[Break]:
    span = source.span_of(line)
    if any(
        _WORDS_AN_ERROR.search(source.masked_line(number))
        for number in (line, *source.headings_above(line)[-1:])
    ):
        return
    for string in re.compile(f"{STRING}{{2,}}").finditer(source.mask, span.start, span.stop):
        if quote := re.match(r"""\w{0,2}("{3}|'{3}|["'`/])""", source.text[string.start() : string.end()]):
            at = string.start() + quote.end()
            yield Break(source, line, "string", at, at, "XX")


def _undoing(source: Source, added: range, replaced: list[str]) -> Iterator[Break]:
    """Yield the break that puts a hunk's old lines back, if all of it lies in functions."""
    line = min(added.start, source.line_at(len(source.text)))
    with_code = [number for number in added if source.span_of(number)]
    if not with_code and (added or not any(map(str.strip, replaced))):
        return  # It changes only comments or blank lines.
    if all(
        source.is_in_a_function(number) and not source.is_in_the_tests(number)
        for number in with_code or [line]
    ):
        old_text = "".join(f"{old_line}\n" for old_line in replaced)
        yield Break(source, line, "undo", source.start_of(added.start), source.start_of(added.stop), old_text)


def _quoted(code: str) -> str:
    words = " ".join(code.split())
    return f"`{words if len(words) <= _LONGEST_QUOTE else words[:_LONGEST_QUOTE] + '…'}`"


def _is_python(text: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(text.encode(errors="surrogateescape"))
        except (SyntaxError, ValueError, RecursionError):
            return False
    return True
