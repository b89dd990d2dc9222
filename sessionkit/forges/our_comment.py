"""This module keeps our one comment on a pull request up to date.

A comment is ours only if the token's own user wrote it, and it begins with our first line. Nothing is ever
read from it, so whoever edits or copies it gains nothing.
"""

from sessionkit.forges.forge import Forge, IssueComment
from sessionkit.output.comment import FIRST_LINE, CommentText


def update_comment(forge: Forge, number: int, comment: CommentText) -> str | None:
    """Write, edit or leave the comment. Return its address if it has something to say, and else None."""
    ours = our_comments(forge, number)
    if not ours and comment.is_needed:
        forge.own_login()  # If this raises, nothing is written that could not be found again.
        forge.add_comment(number, comment.text)
        ours = our_comments(forge, number)
    if not ours:
        return None
    first, *copies = ours  # Two judges at the same time may each have written one.
    for copy in copies:
        forge.delete_comment(number, copy)
    if first.text.replace("\r\n", "\n").strip() != comment.text:
        forge.edit_comment(number, first, comment.text)
    return first.url if comment.is_needed else None


def our_comments(forge: Forge, number: int) -> list[IssueComment]:
    """Return our comments on the pull request, oldest first. There is one at most, except after a race."""
    alike = [comment for comment in forge.comments(number) if comment.text.startswith(FIRST_LINE)]
    return [comment for comment in alike if comment.by == forge.own_login()]
