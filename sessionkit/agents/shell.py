"""The simple commands in a POSIX shell line, found without running any of it."""

from __future__ import annotations

import re

from sessionkit.local.agents import UNKNOWN

_BLANKS = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"\d*(<<<|<<-|<<|&>>|&>|>>|[<>]&|>\||<>|[<>](?!\())")
_PLAIN = re.compile(r"[^ \t\r\n;&|()<>'\"\\$`*?]+")
_QUOTED = re.compile(r"[^\"\\$`]+")
_VARIABLE = re.compile(r"\$(?:\w+|[@*#?$!-])")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'?", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*+)`?", re.DOTALL)
_OPENERS = frozenset(("!", "{", "if", "then", "else", "elif", "while", "until", "do"))
_MAX_DEPTH = 40


class Simple:
    """One command's words, unquoted. UNKNOWN stands where only running the line would tell."""

    def __init__(self, subshell: tuple[int, ...]) -> None:
        self.words: list[str] = []
        self.subshell = subshell  # The subshells around it, outermost first. A `cd` lasts as long as they do.
        self.input = ""  # Its here-document or here-string.


def parse(line: str) -> list[Simple]:
    """Every command, substitutions included, in the order that they would start. Any text is accepted."""
    scanner = _Scanner(line, [], ())
    scanner.commands()
    return scanner.found


class _Scanner:
    def __init__(self, text: str, found: list[Simple], subshell: tuple[int, ...]) -> None:
        self.text = text
        self.at = 0
        self.found = found
        self.subshell = subshell
        self.documents: list[tuple[Simple, str, bool, bool]] = []

    def commands(self) -> None:
        """Read to the end of the text, or past the `)` that closes this subshell."""
        command, open_cases, in_pattern = Simple(self.subshell), 0, False
        while self._take(_BLANKS) and self.at < len(self.text):
            char = self.text[self.at]
            if redirection := self._take(_REDIRECTION):
                self._redirect(command, redirection[1])
            elif char not in "\n;&|()":
                word = self._word()
                if not command.words and word == "esac":
                    open_cases, in_pattern = max(open_cases - 1, 0), False
                elif command.words or word not in _OPENERS:
                    command.words.append(word)
                if len(command.words) == 3 and command.words[::2] == ["case", "in"]:
                    command, open_cases, in_pattern = Simple(self.subshell), open_cases + 1, True
            elif in_pattern:
                self._operator(nests=False)
                command, in_pattern = Simple(self.subshell), char != ")"
            else:
                if char == "(" and command.words and command.words[-1].endswith("="):
                    self._skip_past(")")  # An array's values.
                    continue
                self._keep(command)
                in_pattern = open_cases > 0 and self.text.startswith((";;", ";&"), self.at)
                self._operator(nests=True)
                command = Simple(self.subshell)
                if char == ")" and self.subshell:
                    return
        self._keep(command)

    def _keep(self, command: Simple) -> None:
        if command.words:
            self.found.append(command)

    def _operator(self, *, nests: bool) -> None:
        char = self.text[self.at]
        if char == "(" and nests:
            self._parentheses()
            return
        self.at += 1
        if char == "\n":
            self._read_documents()

    def _parentheses(self) -> None:
        """Read from `(` to its `)`: a subshell, or arithmetic."""
        if arithmetic := re.match(r"\(\((?:[^()]|\([^()]*+\))*+\)\)", self.text[self.at : self.at + 400]):
            self.at += arithmetic.end()
            return
        self.at += 1
        outer = self.subshell
        if len(outer) < _MAX_DEPTH:
            self.subshell = (*outer, self.at)
            self.commands()
            self.subshell = outer

    def _redirect(self, command: Simple, operator: str) -> None:
        self._take(_BLANKS)
        start = self.at
        word = self._word()
        if operator == "<<<":
            command.input = word
        elif operator.startswith("<<"):
            expands = self.text[start : self.at] == word
            self.documents.append((command, word, expands, operator == "<<-"))

    def _read_documents(self) -> None:
        documents, self.documents = self.documents, []
        for command, delimiter, expands, strips_tabs in documents:
            tabs = "\t*" if strips_tabs else ""
            end = re.compile(rf"^{tabs}{re.escape(delimiter)}(?:\r?$|(?=\)))", re.MULTILINE)
            last = end.search(self.text, self.at)
            command.input = self.text[self.at : last.start() if last else None]
            self.at = last.end() if last else len(self.text)
            if expands and len(self.subshell) < _MAX_DEPTH:
                command.input = self._inner(command.input)._double_quoted(until="")

    def _word(self) -> str:
        pieces = []
        while self.at < len(self.text):
            char = self.text[self.at]
            if plain := self._take(_PLAIN):
                pieces.append(plain[0])
            elif char in "<>" and self.text.startswith("(", self.at + 1):
                self.at += 1
                self._parentheses()
                pieces.append(UNKNOWN)
            elif char in " \t\r\n;&|()<>":
                break
            else:
                pieces.append(self._special(char))
        return "".join(pieces)

    def _special(self, char: str) -> str:
        if quoted := self._take(_ANSI_QUOTED):
            return UNKNOWN if "\\" in quoted[1] else quoted[1]
        if char in "$`":
            return self._expansion()
        self.at += 1
        if char == "'":
            return self._skip_past("'")
        if char == '"':
            return self._double_quoted(until='"')
        if char == "\\":
            self.at += 1
            return self.text[self.at - 1 : self.at].strip("\n")
        return UNKNOWN  # A glob.

    def _double_quoted(self, until: str) -> str:
        pieces = []
        while self.at < len(self.text):
            char, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
            if plain := self._take(_QUOTED):
                pieces.append(plain[0])
            elif char in "$`":
                pieces.append(self._expansion())
            elif char == "\\" and following in ("$", "`", "\\", "\n", until):
                pieces.append(following.strip("\n"))
                self.at += 2
            else:
                self.at += 1
                if char == until:
                    break
                pieces.append(char)
        return "".join(pieces)

    def _expansion(self) -> str:
        if quoted := self._take(_BACKQUOTED):
            if len(self.subshell) < _MAX_DEPTH:
                self._inner(re.sub(r"\\([`\\$])", r"\1", quoted[1])).commands()
        elif not self._take(_VARIABLE):
            self.at += 1
            if self.text.startswith("(", self.at):
                self._parentheses()
            elif self.text.startswith("{", self.at):
                self._skip_past("}")
            else:
                return "$"
        return UNKNOWN

    def _inner(self, text: str) -> _Scanner:
        return _Scanner(text, self.found, (*self.subshell, self.at))

    def _skip_past(self, closer: str) -> str:
        end = self.text.find(closer, self.at)
        end = len(self.text) if end < 0 else end
        skipped, self.at = self.text[self.at : end], end + 1
        return skipped

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match
