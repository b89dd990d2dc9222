"""This module reads a source file in any language that Pygments knows, just well enough to break it.

It makes a *mask* of the text, of the same length, in which comments are blank and a string is a run of one
sign, here ~:

    text    if name == "a (b":  # Why.
    mask    if name == ~~~~~~:

So brackets, keywords and operators can be found in the mask with regular expressions, at the text's own
offsets.
"""

import re
from bisect import bisect_right
from functools import cache, cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import Lexer

STRING = "\0"  # Each character of a string is this in the mask, even a newline.
OPENING, CLOSING = "([{", ")]}"
# Pygments' modules for data, prose and settings. In those there is no statement to break.
_NOT_PROGRAMS = {
    *("configs", "console", "css", "data", "diff", "html", "installers", "make", "markup", "special"),
    *("templates", "textedit", "textfmts", "rdf", "sql", "graphviz", "hexdump", "dsls", "typst", "json5"),
}
_SHELLS = ("Bash", "Fish", "Tcsh", "PowerShell", "Batchfile")
_BEGINS_A_FUNCTION = re.compile(
    r"\b(defp?|fn|func|function|fun|sub|lambda|proc)\b|=>\s*[{(]?\s*$|->\s*\{\s*$"
    # A method has no keyword: `int size(List items) {`. So has the last line of a long signature.
    r"|^\s*(?!(if|for|while|switch|catch|else|class|record)\b)[\w<][^=(]*\(.*\)[^=;(]*\{\s*\}?\s*$"
    r"|^\s*\).*[{:]\s*$"
)
# Rust, Zig and vitest keep their tests at the end of the file that they are about.
_BEGINS_THE_TESTS = re.compile(
    r'#\[cfg\(test\)|#\[(\w+::)*test\b|import\.meta\.vitest|^test "|^def test_', re.M
)
_EXAMPLE = re.compile(r"(?s)>>> [^\n]*\n[^\n]*|//[/!] ```.*?```")


class Source:
    """One version of a source file. Lines count from 1, and offsets are into `text` and `mask` alike."""

    def __init__(self, path: str, text: str) -> None:
        lexer = _lexer_for(path.rpartition("/")[2])
        assert lexer, "Ask `is_source` first."
        self.path, self.text, self.language = path, text, lexer.name
        self.mask = _masked(text, lexer)
        self._line_starts = [0, *(newline.end() for newline in re.finditer("\n", text))]

    @property
    def is_python(self) -> bool:
        return self.language in ("Python", "Cython")

    @property
    def is_a_script(self) -> bool:
        """Whether the file is run and not imported, so that its work may stand outside any function."""
        return self.language in _SHELLS or re.match(r"#! ?/", self.text) is not None

    @cached_property
    def code_alone(self) -> str:
        """The text without its comments and blank lines. Two versions that agree in it behave alike."""
        kept = "".join(
            char if masked == STRING else masked for char, masked in zip(self.text, self.mask, strict=True)
        )
        return "\n".join(line.rstrip() for line in kept.split("\n") if line.strip())

    def span_of(self, line: int) -> range:
        """Return the offsets of a line, without its indentation or any comment or space at its end."""
        start = self._line_starts[line - 1]
        stop = self._line_starts[line] if line < len(self._line_starts) else len(self.text)
        masked = self.mask[start:stop]
        if not masked.strip():
            return range(start, start)
        return range(stop - len(masked.lstrip()), start + len(masked.rstrip()))

    def start_of(self, line: int) -> int:
        """Return the offset at which a line begins. One past the last line, that is the end of the text."""
        return self._line_starts[line - 1] if line <= len(self._line_starts) else len(self.text)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def masked_line(self, line: int) -> str:
        span = self.span_of(line)
        return self.mask[span.start : span.stop]

    def headings_above(self, line: int) -> list[int]:
        """Return the lines that this one is indented under, such as those of its class and its function."""
        return self._outline[line - 1]

    def is_in_a_function(self, line: int) -> bool:
        """Return whether the line runs only when something is called, and not as the file is loaded."""
        return any(map(self._begins_a_function, self.headings_above(line)))

    def is_in_the_tests(self, line: int) -> bool:
        """Return whether the line belongs to tests that the file itself holds."""
        return self.start_of(line + 1) > self._start_of_the_tests

    def bracket_around(self, line: int) -> str:
        """Return the innermost bracket that is open where the line begins, or nothing."""
        return self._brackets[line - 1]

    def _begins_a_function(self, line: int) -> bool:
        masked = self.masked_line(line)
        if masked == "{" and line > 1:  # The brace has a line to itself.
            masked = f"{self.masked_line(line - 1)} {{"
        return _BEGINS_A_FUNCTION.search(masked[:400]) is not None

    @cached_property
    def _start_of_the_tests(self) -> int:
        start = _BEGINS_THE_TESTS.search(self.text)
        return start.start() if start else len(self.text)

    @cached_property
    def _outline(self) -> list[list[int]]:
        outline: list[list[int]] = []
        above: list[tuple[int, int]] = []  # The indentation and the number of each heading so far.
        for line, start in enumerate(self._line_starts, 1):
            span = self.span_of(line)
            is_inside_a_string = start > 0 and self.mask[start - 1] == STRING
            if not span or is_inside_a_string:
                outline.append([number for _, number in above])
                continue
            while above and above[-1][0] >= span.start - start:
                above.pop()
            outline.append([number for _, number in above])
            above.append((span.start - start, line))
        return outline

    @cached_property
    def _brackets(self) -> list[str]:
        innermost, still_open = [], [""]
        for line, start in enumerate(self._line_starts, 1):
            innermost.append(still_open[-1])
            for bracket in re.findall(r"[][(){}]", self.mask[start : self.start_of(line + 1)]):
                if bracket in OPENING:
                    still_open.append(bracket)
                elif len(still_open) > 1:
                    still_open.pop()
        return innermost


def is_source(path: str) -> bool:
    """Return whether the file is, by its name, in a programming language."""
    return _lexer_for(path.rpartition("/")[2]) is not None


def changes_tests_inside(old: str, new: str) -> bool:
    """Return whether two texts of a source file differ in the tests or examples that it holds."""

    def tests_in(text: str) -> tuple[str, list[str]]:
        start = _BEGINS_THE_TESTS.search(text)
        return text[start.start() :] if start else "", _EXAMPLE.findall(text)

    return tests_in(old) != tests_in(new)


@cache
def _lexer_for(name: str) -> "Lexer | None":
    stem, dot, suffix = name.rpartition(".")
    return _lexer_for_suffix(suffix) if stem and dot else None


@cache
def _lexer_for_suffix(suffix: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename  # noqa: PLC0415

    kind = find_lexer_class_for_filename(f"file.{suffix}")
    if kind is None or kind.__module__.rpartition(".")[2] in _NOT_PROGRAMS:
        return None
    lexer: Lexer = kind()
    return lexer


def _masked(text: str, lexer: "Lexer") -> str:
    from pygments.token import Comment, String, is_token_subtype  # noqa: PLC0415

    parts, read = [], []
    # Lexers expect LF alone, and one at the end.
    plain = text.replace("\r\n", " \n").replace("\ufeff", " ") + "\n"
    for _, kind, value in lexer.get_tokens_unprocessed(plain):
        read.append(value)
        if is_token_subtype(kind, Comment) or is_token_subtype(kind, String.Doc):
            parts.append(re.sub(r"[^\n]", " ", value))
        elif is_token_subtype(kind, String) and not is_token_subtype(kind, String.Symbol):
            parts.append(STRING * len(value))
        else:
            parts.append(value)
    if "".join(read) != plain:  # The lexer has lost its place, so nothing here can be broken safely.
        return re.sub(r"[^\n]", STRING, text)
    return "".join(parts)[: len(text)]
