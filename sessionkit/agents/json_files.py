"""Edits a coding agent's JSON settings in place, so that their layout and their comments stay.

Such a file may have comments and trailing commas, which `json` refuses. So those are replaced by spaces
first. That keeps every value at its position, and an edit can be spliced into the original text:

    the file       { /* ours */ "model": "a", }
    as parsed      {            "model": "a"  }
"""

import json
import re
from typing import Any, NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.local.text_files import TextFile

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# These two match a string first, as group 1, so that nothing inside one is taken for a comment or a comma.
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*")
_COMMA_AND_COMMENT = re.compile(r"(,?)((?:[ \t]*//[^\r\n]*)?)")  # Either may be empty, so it always matches.
_NEXT_COMMA = re.compile(r"\s*,")
_EMPTY_OBJECT = re.compile(r"\s*\{\s*\}\s*")


class _Member(NamedTuple):
    """The positions of a top-level `"key": value` in the text."""

    start: int
    value_start: int
    end: int


class JsonFile(TextFile):
    """A file that holds one JSON object. A missing or blank one counts as an empty object."""

    def read(self) -> dict[str, Any]:
        """Return the object. Raises SessionkitError if the file holds anything else, or has a key twice."""
        try:
            data = json.loads(self._strict_text().rstrip() or "{}", object_pairs_hook=self._checked_object)
        except json.JSONDecodeError as error:
            raise self.unusable(f"line {error.lineno} is not valid JSON ({error.msg})") from error
        if not isinstance(data, dict):
            raise self.unusable("it does not hold a JSON object")
        return data

    def set(self, key: str, value: object) -> None:
        """Give a top-level key this value, or with None remove it. Nothing is written until `save`.

        Raises SessionkitError if that would lose a comment.
        """
        if self.read().get(key) == value:
            return
        if not self._strict_text().strip():
            self.text += "{}" + self.newline
        members = self._members()
        if key not in members:
            self._append(key, value, list(members.values()))
            return
        member = members[key]
        old_text = self.text[member.start : member.end]
        if _blanked(_COMMENT, old_text) != old_text:
            raise self.unusable(f'a comment inside "{key}" would be lost; move it above that key')
        if value is None:
            self._remove(member, list(members.values()))
        else:
            self._splice(member.value_start, member.end, self._rendered(value))

    def unusable(self, reason: str) -> SessionkitError:
        """Return the error that tells the user why this file cannot be edited."""
        return SessionkitError(f"{self.name} was left as it is: {reason}. Fix that, then run this again.")

    def _append(self, key: str, value: object, members: list[_Member]) -> None:
        new_member = f"{self.newline}{self._indent()}{json.dumps(key)}: {self._rendered(value)}"
        if not members:
            after_brace = self._strict_text().index("{") + 1
            if self.text[after_brace] == "}":
                new_member += self.newline
            self._splice(after_brace, after_brace, new_member)
            return
        # A comment that ends the last member's line stays with that member. A trailing comma stays last.
        rest_of_line = _COMMA_AND_COMMENT.match(self.text, members[-1].end)
        assert rest_of_line
        trailing_comma, comment = rest_of_line.groups()
        self._splice(rest_of_line.start(), rest_of_line.end(), f",{comment}{new_member}{trailing_comma}")

    def _remove(self, member: _Member, members: list[_Member]) -> None:
        """Take the member out, with the space before it and one comma. An object left empty goes too."""
        start = len(self.text[: member.start].rstrip())
        up_to_comma = _NEXT_COMMA.match(_blanked(_COMMENT, self.text), member.end)
        if up_to_comma:
            comments_before_comma = self.text[member.end : up_to_comma.end() - 1].rstrip(" ")
            self._splice(start, up_to_comma.end(), comments_before_comma)
        else:
            self._splice(start, member.end, "")
            if member != members[0]:  # It was the last, so the comma before it must go.
                previous = members[members.index(member) - 1]
                comma = _blanked(_COMMENT, self.text).index(",", previous.end)
                self._splice(comma, comma + 1, "")
        if _EMPTY_OBJECT.fullmatch(self.text):
            self.text = ""

    def _members(self) -> dict[str, _Member]:
        """Return where each top-level key stands, in the file's order."""
        text, members = self._strict_text(), {}
        position = text.index("{") + 1
        while key := _KEY.match(text, position):
            _value, position = json.JSONDecoder().raw_decode(text, key.end())
            members[json.loads(key[1])] = _Member(key.start(1), key.end(), position)
        return members

    def _rendered(self, value: object) -> str:
        """Return the JSON for a top-level key's value, with the file's indentation and line endings."""
        indent = self._indent()
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", self.newline + indent)

    def _indent(self) -> str:
        first_indented_key = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first_indented_key[1] if first_indented_key else "  "

    def _splice(self, start: int, end: int, replacement: str) -> None:
        self.text = self.text[:start] + replacement + self.text[end:]

    def _strict_text(self) -> str:
        """Return the text as strict JSON, with every value at the position that it has in the file."""
        return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, self.text))

    def _checked_object(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        keys = [key for key, _ in pairs]
        for key in keys:
            if keys.count(key) > 1:
                raise self.unusable(f'it has the key "{key}" twice')
        return dict(pairs)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Return the text with spaces in place of each match that is not a string. Line breaks stay."""

    def replacement(match: re.Match[str]) -> str:
        is_a_string = match[1] is not None
        return match[0] if is_a_string else re.sub(r"[^\r\n]", " ", match[0])

    return pattern.sub(replacement, text)
