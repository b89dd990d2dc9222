"""Finds the simple commands in a POSIX shell line, without running any of it.

    git commit -m "at $(date)" && (cd docs; make) > log

    words                              subshell
    date                               the $(...)
    git, commit, -m, at UNKNOWN        none
    cd, docs                           the (...)
    make                               the same (...)

Operators, redirections and keywords are dropped, and quotes are taken off. UNKNOWN stands for whatever only
running the line would tell. This is no validator: any text gives some list of commands.
"""

from __future__ import annotations

import re

from sessionkit.local.agents import UNKNOWN_TO_HOOK

_BLANKS_AND_COMMENT = re.compile(r"(?:[ \t\r]|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"\d*(<<<|<<-|<<|&>>|&>|>>|[<>]&|>\||<>|[<>](?!\())")
_PLAIN_TEXT = re.compile(r"[^ \t\r\n;&|()<>'\"\\$`*?]+")
_PLAIN_TEXT_IN_QUOTES = re.compile(r"[^\"\\$`]+")
_VARIABLE = re.compile(r"\$(?:\w+|[@*#?$!-])")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'?", re.DOTALL)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*+)`?", re.DOTALL)
_ARITHMETIC = re.compile(r"\(\((?:[^()]|\([^()]*+\))*+\)\)")
_OPERATORS = "\n;&|()"
_ENDS_A_WORD = " \t\r\n;&|()<>"
_KEYWORDS_BEFORE_A_COMMAND = frozenset(("!", "{", "if", "then", "else", "elif", "while", "until", "do"))
# These two limits keep the time and the stack small, whatever the text.
_MOST_NESTED_SUBSHELLS = 40
_LONGEST_ARITHMETIC = 400


class SimpleCommand:
    """One command's words, unquoted, with its here-document or here-string as `input`.

    `subshell` names the subshells around it, outermost first, each by the position where it begins. A `cd`
    lasts only as long as they do.
    """

    def __init__(self, subshell: tuple[int, ...]) -> None:
        self.words: list[str] = []
        self.subshell = subshell
        self.input = ""


def parse(line: str) -> list[SimpleCommand]:
    """Return every command in the line, substitutions included, in the order that they would start."""
    commands: list[SimpleCommand] = []
    _Scanner(line, commands, ()).read_commands()
    return commands


class _HereDocument:
    """A `<<WORD` whose text is still to come, after the end of the line."""

    def __init__(self, command: SimpleCommand, delimiter: str, *, expands: bool, strips_tabs: bool) -> None:
        self.command = command
        self.expands = expands
        tabs = "\t*" if strips_tabs else ""
        self.last_line = re.compile(rf"^{tabs}{re.escape(delimiter)}(?:\r?$|(?=\)))", re.MULTILINE)


class _Scanner:
    """Reads a text from left to right, and adds the commands that it meets to a list."""

    def __init__(self, text: str, commands: list[SimpleCommand], subshell: tuple[int, ...]) -> None:
        self._text = text
        self._position = 0
        self._commands = commands
        self._subshell = subshell
        self._here_documents: list[_HereDocument] = []

    def read_commands(self) -> None:
        """Read to the end of the text, or past the `)` that closes this subshell."""
        command = SimpleCommand(self._subshell)
        open_cases = 0  # How many `case` statements we are inside.
        is_in_pattern = False  # Whether we are in one of their patterns, such as `a|b)`, which runs nothing.
        while char := self._next_after_blanks():
            if redirection := self._take(_REDIRECTION):
                self._read_redirection(command, redirection[1])
            elif char not in _OPERATORS:
                word = self._read_word()
                if not command.words and word == "esac":
                    open_cases, is_in_pattern = max(open_cases - 1, 0), False
                elif command.words or word not in _KEYWORDS_BEFORE_A_COMMAND:
                    command.words.append(word)
                if _opens_a_case(command.words):
                    command = SimpleCommand(self._subshell)
                    open_cases, is_in_pattern = open_cases + 1, True
            elif is_in_pattern:
                self._skip_operator()
                command, is_in_pattern = SimpleCommand(self._subshell), char != ")"
            elif char == "(" and command.words and command.words[-1].endswith("="):
                self._read_past(")")  # An array's values.
            else:
                self._keep(command)
                command = SimpleCommand(self._subshell)
                is_in_pattern = open_cases > 0 and self._text.startswith((";;", ";&"), self._position)
                if char == "(":
                    self._read_parentheses()
                else:
                    self._skip_operator()
                if char == ")" and self._subshell:
                    return
        self._keep(command)

    def read_double_quoted(self, closer: str) -> str:
        """Return the text up to the closer, with its expansions read. With no closer, read it all."""
        pieces = []
        while char := self._peek():
            if plain := self._take(_PLAIN_TEXT_IN_QUOTES):
                pieces.append(plain[0])
            elif char in "$`":
                pieces.append(self._read_expansion())
            elif char == "\\" and self._peek(1) in ("$", "`", "\\", "\n", closer):
                pieces.append(self._read_escaped())
            else:
                self._position += 1
                if char == closer:
                    break
                pieces.append(char)
        return "".join(pieces)

    def _keep(self, command: SimpleCommand) -> None:
        if command.words:
            self._commands.append(command)

    def _skip_operator(self) -> None:
        is_end_of_line = self._peek() == "\n"
        self._position += 1
        if is_end_of_line:
            self._read_here_documents()

    def _read_parentheses(self) -> None:
        """Read from `(` to its `)`: a subshell, or arithmetic."""
        if arithmetic := _ARITHMETIC.match(self._text, self._position, self._position + _LONGEST_ARITHMETIC):
            self._position = arithmetic.end()
            return
        self._position += 1
        if self._may_nest():
            outer = self._subshell
            self._subshell = (*outer, self._position)
            self.read_commands()
            self._subshell = outer

    def _read_redirection(self, command: SimpleCommand, operator: str) -> None:
        self._take(_BLANKS_AND_COMMENT)
        start = self._position
        word = self._read_word()
        if operator == "<<<":
            command.input = word
        elif operator.startswith("<<"):
            is_unquoted = self._text[start : self._position] == word
            document = _HereDocument(command, word, expands=is_unquoted, strips_tabs=operator == "<<-")
            self._here_documents.append(document)

    def _read_here_documents(self) -> None:
        documents, self._here_documents = self._here_documents, []
        for document in documents:
            last_line = document.last_line.search(self._text, self._position)
            end_of_body, end = last_line.span() if last_line else (len(self._text), len(self._text))
            body, self._position = self._text[self._position : end_of_body], end
            if document.expands and self._may_nest():
                body = self._scanner_for(body).read_double_quoted(closer="")
            document.command.input = body

    def _read_word(self) -> str:
        pieces = []
        while char := self._peek():
            if plain := self._take(_PLAIN_TEXT):
                pieces.append(plain[0])
            elif char in "<>" and self._peek(1) == "(":  # A process substitution.
                self._position += 1
                self._read_parentheses()
                pieces.append(UNKNOWN_TO_HOOK)
            elif char in _ENDS_A_WORD:
                break
            else:
                pieces.append(self._read_special(char))
        return "".join(pieces)

    def _read_special(self, char: str) -> str:
        """Return the part of a word that begins with a quote, an expansion, a backslash or a glob."""
        if quoted := self._take(_ANSI_QUOTED):
            return UNKNOWN_TO_HOOK if "\\" in quoted[1] else quoted[1]
        if char in "$`":
            return self._read_expansion()
        if char == "\\":
            return self._read_escaped()
        self._position += 1
        if char == "'":
            return self._read_past("'")
        if char == '"':
            return self.read_double_quoted(closer='"')
        return UNKNOWN_TO_HOOK

    def _read_escaped(self) -> str:
        """Return the character after a backslash, or nothing if the backslash only continues the line."""
        escaped = self._peek(1)
        self._position += 2
        return "" if escaped == "\n" else escaped

    def _read_expansion(self) -> str:
        """Read what begins with `$` or a backquote, and return what stands for it in the word."""
        if quoted := self._take(_BACKQUOTED):
            if self._may_nest():
                script = re.sub(r"\\([`\\$])", r"\1", quoted[1])
                self._scanner_for(script).read_commands()
            return UNKNOWN_TO_HOOK
        if self._take(_VARIABLE):
            return UNKNOWN_TO_HOOK
        self._position += 1
        if self._peek() == "(":
            self._read_parentheses()
        elif self._peek() == "{":
            self._read_past("}")
        else:
            return "$"
        return UNKNOWN_TO_HOOK

    def _may_nest(self) -> bool:
        return len(self._subshell) < _MOST_NESTED_SUBSHELLS

    def _scanner_for(self, text: str) -> _Scanner:
        """Return a scanner for a text whose commands run in a subshell that begins here."""
        return _Scanner(text, self._commands, (*self._subshell, self._position))

    def _read_past(self, closer: str) -> str:
        """Return the text before the closer, or all that is left if there is none."""
        end = self._text.find(closer, self._position)
        if end < 0:
            end = len(self._text)
        text, self._position = self._text[self._position : end], end + 1
        return text

    def _next_after_blanks(self) -> str:
        self._take(_BLANKS_AND_COMMENT)
        return self._peek()

    def _peek(self, ahead: int = 0) -> str:
        """Return the next character, or one that is further ahead. Past the end it is empty."""
        position = self._position + ahead
        return self._text[position : position + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._position):
            self._position = match.end()
        return match


def _opens_a_case(words: list[str]) -> bool:
    """Return whether the words are `case WORD in`."""
    return len(words) == 3 and words[0] == "case" and words[2] == "in"
