"""Editing a tool's JSON settings in place, so that their layout and their comments stay."""

import json
import re
from typing import Any, NamedTuple

from sessionkit.discipline.errors import SessionkitError
from sessionkit.local.text_files import TextFile

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])")
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*")


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


class JsonFile(TextFile):
    def read(self) -> dict[str, Any]:
        try:
            data = json.loads(self._plain().rstrip() or "{}", object_pairs_hook=self._unique)
        except json.JSONDecodeError as error:
            raise self.unusable(f"line {error.lineno} is not valid JSON ({error.msg})") from error
        if not isinstance(data, dict):
            raise self.unusable("it does not hold a JSON object")
        return data

    def set(self, key: str, value: object) -> None:
        """Give a top-level key this value. None removes it."""
        if self.read().get(key) == value:
            return
        if not self._plain().strip():
            self.text += "{}" + self.newline
        members = self._members()
        if key not in members:
            self._append(key, value, members)
            return
        member = members[key]
        old = self.text[member.start : member.end]
        if _blank(_COMMENT, old) != old:
            raise self.unusable(f'a comment inside "{key}" would be lost; move it above that key')
        if value is None:
            self._remove(member, members)
        else:
            self._splice(member.value_start, member.end, self._rendered(value))

    def unusable(self, reason: str) -> SessionkitError:
        return SessionkitError(f"{self.name} was left as it is: {reason}. Fix that, then run this again.")

    def _append(self, key: str, value: object, members: dict[str, _Member]) -> None:
        entry = f"{self.newline}{self._indent()}{json.dumps(key)}: {self._rendered(value)}"
        if members:
            end = max(member.end for member in members.values())
            # A comment that ends the last member's line stays with that member.
            rest = re.match(r"(,?)([ \t]*//[^\r\n]*)?", self.text[end:])
            comma, comment = (rest[1], rest[2] or "") if rest else ("", "")
            self._splice(end, end + len(comma + comment), f",{comment}{entry}{comma}")
        else:
            start = self._plain().index("{") + 1
            self._splice(start, start, entry + (self.newline if self.text[start] == "}" else ""))

    def _remove(self, member: _Member, members: dict[str, _Member]) -> None:
        start = len(self.text[: member.start].rstrip())
        comma = re.match(r"\s*,", _blank(_COMMENT, self.text)[member.end :])
        kept = self.text[member.end : member.end + comma.end() - 1].rstrip(" ") if comma else ""
        self._splice(start, member.end + (comma.end() if comma else 0), kept)
        earlier = [other.end for other in members.values() if other.end < member.start]
        if earlier and not comma:
            place = _blank(_COMMENT, self.text).index(",", max(earlier))
            self._splice(place, place + 1, "")
        if re.fullmatch(r"\s*\{\s*\}\s*", self.text):
            self.text = ""

    def _members(self) -> dict[str, _Member]:
        plain = self._plain()
        members, position = {}, plain.index("{") + 1
        while key := _KEY.match(plain, position):
            _, position = json.JSONDecoder().raw_decode(plain, key.end())
            members[json.loads(key[1])] = _Member(key.start(1), key.end(), position)
        return members

    def _rendered(self, value: object) -> str:
        indent = self._indent()
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", self.newline + indent)

    def _indent(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _plain(self) -> str:
        """Strict JSON, with every value at the position that it has in the file."""
        return _blank(_TRAILING_COMMA, _blank(_COMMENT, self.text))

    def _unique(self, pairs: list[tuple[str, object]]) -> dict[str, object]:
        keys = [key for key, _ in pairs]
        if twice := next((key for key in keys if keys.count(key) > 1), None):
            raise self.unusable(f'it has the key "{twice}" twice')
        return dict(pairs)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
