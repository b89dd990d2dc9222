"""What people wrote on a forge, as the text of handoffs: screened, and cut to fit a record."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline import secrets
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import AT_THAT_LINE, Claims, Finding, Findings, Item, Remediation
from sessionkit.forges.forge import PullRequest, Review, Thread
from sessionkit.output.terminal import visible
from sessionkit.store.codec import escaped_path
from sessionkit.store.format_2 import default_claims_scope

_LONGEST = 4_000
_TEXT_IN_A_RECORD = 100_000  # Characters for all of its findings, and as many for their replies.
_MOST_FINDINGS = 1_000
_LONGEST_QUOTE = 200


class Comment(NamedTuple):
    """One thread, or the text of a whole review. It `blocks` if it came with a request for changes."""

    thread: Thread
    blocks: bool


def screened(text: str, longest: int = _LONGEST) -> str:
    """Hidden comments go, since templates leave them and nobody has read them."""
    bare = re.sub(r"(?s)<!--(?:(?!<!--).)*?-->", "", text[: 20 * _LONGEST])
    shown = visible(secrets.redact(bare)).strip()
    return shown if len(shown) <= longest else f"{shown[:longest].rstrip()}…"


def person(login: str) -> str:
    return f"@{screened(login, 100)}"


def title_of(pull: PullRequest) -> str:
    return " ".join(screened(pull.title, 300).split()) or f"Pull request {pull.number}"


def claims_of(pull: PullRequest, edits: Sequence[Fingerprint]) -> Claims:
    scope = default_claims_scope(escaped_path(edit.path) for edit in edits)
    return Claims(
        summary=title_of(pull), does=(screened(pull.description) or title_of(pull),), does_not=(), scope=scope
    )


def comments_in(review: Review, *, blocks: bool) -> list[Comment]:
    """A request for changes with no comment on a line is one finding itself."""
    if blocks and not review.threads:
        return [
            Comment(Thread(review.by, screened(review.text) or "Changes are requested.", "", None, ""), True)
        ]
    is_said = screened(review.text) and review.verdict != "approve"
    own = [Comment(Thread(review.by, review.text, "", None, ""), False)] if is_said else []
    return own + [Comment(each, blocks) for each in review.threads]


def findings_of(review: Review, comments: Sequence[Comment], confirmed: Sequence[str]) -> Findings:
    """What neither blocks nor is about a file is only context."""
    kept = comments[:_MOST_FINDINGS]
    longest = min(_LONGEST, _TEXT_IN_A_RECORD // max(1, len(kept)))
    said = "Approved the pull request." if review.verdict == "approve" else "Requested changes."
    summary = (screened(review.text) if review.verdict == "approve" else "") or said
    context = [
        f"{person(thread.by)}: {screened(thread.text, longest)}"
        for thread, blocks in kept
        if not (blocks or thread.path)
    ]
    context += [f"{len(comments) - len(kept):,} more comments are on the forge."] * (
        len(kept) < len(comments)
    )
    return Findings(
        summary=summary,
        examined=(summary,),
        findings=tuple(_finding(f"F{number}", each, review.by, longest) for number, each in _numbered(kept)),
        confirmed=tuple(confirmed) or None,
        context=tuple(context),
    )


def remediation_of(
    pull: PullRequest, session: str, comments: Sequence[Comment], changed: Collection[str]
) -> Remediation:
    """An answer to each of the session's findings: the author's replies, or else their push."""
    kept = comments[:_MOST_FINDINGS]
    items = []
    for number, (thread, blocks) in _numbered(kept):
        replies = "\n\n".join(text for by, text in thread.replies if by == pull.author)
        reply = screened(replies, min(_LONGEST, _TEXT_IN_A_RECORD // len(kept)))
        if blocks and (thread.path in changed or (changed and not thread.path)):
            items.append(Item(f"{session}/F{number}", changed=reply or "Pushed a change."))
        elif blocks:
            items.append(Item(f"{session}/F{number}", not_changed=reply or "Left this file as it was."))
    return Remediation(
        summary="Pushed after the review." if changed else "Replied to the review.", items=tuple(items)
    )


def _numbered(kept: Sequence[Comment]) -> Iterator[tuple[int, Comment]]:
    return enumerate((each for each in kept if each.blocks or each.thread.path), 1)


def _finding(name: str, comment: Comment, reviewer: str, longest: int) -> Finding:
    thread = comment.thread
    path = screened(thread.path, 200)
    is_placed = thread.line and path == thread.path and "\n" not in path
    said = "\n".join(f"{person(by)}: {text}" for by, text in thread.replies) if not comment.blocks else ""
    where = AT_THAT_LINE if is_placed else f"Seen in {path or 'the pull request'}."
    quote = "" if secrets.find(thread.quote) else visible(thread.quote)[: min(longest, _LONGEST_QUOTE)]
    return Finding(
        screened(thread.text, longest) or "(no text)",
        screened(said, longest) or where,
        "fix" if comment.blocks else "accept",
        id=name,
        by=person(thread.by) if thread.by != reviewer else None,
        at=f"{path}:{thread.line}" if is_placed else None,
        quote=(quote or None) if is_placed else None,
    )
