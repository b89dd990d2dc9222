"""Parses the lines in which git tells a push hook what is being pushed. There is one line for each ref:

    pre-push       LOCAL-NAME NEW-ID REMOTE-NAME OLD-ID
    pre-receive    OLD-ID NEW-ID REMOTE-NAME

An id of all zeros means that the ref does not exist: it is being created, or deleted.
"""

import re

from msgspec import Struct

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.refs import HEADS, TAGS
from sessionkit.output.terminal import one_line

_OLD_ID, _NEW_ID = "(?P<old>[0-9a-f]+)", "(?P<new>[0-9a-f]+)"
_LINE_PATTERNS = {
    # The local name is as the pusher typed it, so it may have spaces: HEAD@{1 day ago}.
    "pre-push": f"(?P<source>.*) {_NEW_ID} (?P<name>[^ ]*) {_OLD_ID}",
    "pre-receive": f"{_OLD_ID} {_NEW_ID} (?P<name>[^ ]*)",
}
_LONGEST_QUOTED_LINE = 200


class PushedRef(Struct, frozen=True):
    """One ref that a push creates, moves or deletes on the remote."""

    name: str  # In full, such as refs/heads/main.
    old: str | None  # The object id before the push. None if the ref is new.
    new: str | None  # The object id after it. None if the ref is being deleted.
    source: str = ""  # What the pusher's clone calls it. A server is not told.

    @property
    def action(self) -> str:
        """Return the words for this update in a verdict's headline, such as "Push to main"."""
        short_name = one_line(self.name.removeprefix(HEADS).replace(TAGS, "tag ", 1))
        if self.new is None:
            return f"Deletion of {short_name}"
        return f"Push of {short_name}" if self.name.startswith(TAGS) else f"Push to {short_name}"


def parse_pushed_refs(event: str, hook_input: str) -> list[PushedRef]:
    """Return the refs in the standard input of a `pre-push` or `pre-receive` hook.

    Raises SessionkitError for a line that git would not send, because skipping it could pass a push unjudged.
    """
    return [_parse_line(event, line) for line in hook_input.split("\n") if line.strip()]


def _parse_line(event: str, line: str) -> PushedRef:
    match = re.fullmatch(_LINE_PATTERNS[event], line.rstrip("\r"))
    if match is None:
        raise SessionkitError(
            f"This is not a line that git gives a {event} hook: {line[:_LONGEST_QUOTED_LINE]}\n"
            "To run the gate by hand:",
            Cure("sessionkit gate"),
        )
    source = match.groupdict().get("source", "")
    return PushedRef(match["name"], _unless_zeros(match["old"]), _unless_zeros(match["new"]), source)


def _unless_zeros(object_id: str) -> str | None:
    return object_id if object_id.strip("0") else None
