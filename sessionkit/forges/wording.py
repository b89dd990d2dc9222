"""This module turns what people wrote on a forge into drafts of handoffs: claims, findings and remediation.

Their text is screened for secrets and control characters, and cut to fit a record.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sessionkit.discipline import secrets
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.handoffs import AT_THAT_LINE, Claims, Finding, Findings, Item, Remediation
from sessionkit.forges.forge import PullRequest, Review, Thread
from sessionkit.forges.markup import without_hidden_comments
from sessionkit.output.terminal import visible
from sessionkit.store.codec import escaped_path
from sessionkit.store.format_2 import default_claims_scope

_MOST_COMMENTS = 1_000
# These are numbers of characters.
_LONGEST_TEXT = 4_000
_TEXT_IN_A_RECORD = 100_000  # All of a record's findings share this, and so do all of its replies.
_LONGEST_TITLE = 300
_LONGEST_PATH = 200
_LONGEST_QUOTE = 200
_LONGEST_LOGIN = 100


class Comment(NamedTuple):
    """One thread, or the text of a whole review. It `blocks` if it came with a request for changes."""

    thread: Thread
    blocks: bool

    @property
    def is_a_finding(self) -> bool:
        """Whether it blocks or is about a file. Any other comment is only context."""
        return self.blocks or bool(self.thread.path)


def screened(text: str, longest: int = _LONGEST_TEXT) -> str:
    """Return the text without secrets, with control characters made visible, and cut to `longest`.

    HTML comments are dropped, since templates leave them and nobody has read them.
    """
    safe = visible(secrets.redact(without_hidden_comments(text))).strip()
    return safe if len(safe) <= longest else f"{safe[:longest].rstrip()}…"


def person(login: str) -> str:
    """Return the name that a forge's user has in records, which is `@login`."""
    return f"@{screened(login, _LONGEST_LOGIN)}"


def title_of(pull: PullRequest) -> str:
    """Return the pull request's title on one line, or "Pull request N" if nothing is left of it."""
    return " ".join(screened(pull.title, _LONGEST_TITLE).split()) or f"Pull request {pull.number}"


def claims_of(pull: PullRequest, edits: Sequence[Fingerprint]) -> Claims:
    """Return the title and the description as a draft of claims about these edits."""
    title = title_of(pull)
    scope = default_claims_scope(escaped_path(edit.path) for edit in edits)
    return Claims(summary=title, does=(screened(pull.description) or title,), does_not=(), scope=scope)


def comments_in(review: Review, *, blocks: bool) -> list[Comment]:
    """Return a review's own text and its threads as comments. With `blocks`, at least one of them blocks.

    The text of an approval is left out, since it becomes the summary of its findings.
    """
    text = screened(review.text)
    if blocks and not review.threads:
        return [Comment(_on_no_file(review.by, text or "Changes are requested."), blocks=True)]
    comments = []
    if text and review.verdict != "approve":
        comments.append(Comment(_on_no_file(review.by, review.text), blocks=False))
    return comments + [Comment(thread, blocks) for thread in review.threads]


def findings_of(review: Review, comments: Sequence[Comment], confirmed: Sequence[str]) -> Findings:
    """Return a draft of findings from a review and its comments. `confirmed` names manual checks."""
    kept = comments[:_MOST_COMMENTS]
    longest = _share_of_a_record(kept)
    if review.verdict == "approve":
        summary = screened(review.text) or "Approved the pull request."
    else:
        summary = "Requested changes."
    context = [
        f"{person(comment.thread.by)}: {screened(comment.thread.text, longest)}"
        for comment in kept
        if not comment.is_a_finding
    ]
    if len(kept) < len(comments):
        context.append(f"{len(comments) - len(kept):,} more comments are on the forge.")
    findings = [_finding(name, comment, review.by, longest) for name, comment in _named_findings(kept)]
    return Findings(
        summary=summary,
        examined=(summary,),
        findings=tuple(findings),
        confirmed=tuple(confirmed) or None,
        context=tuple(context),
    )


def remediation_of(
    pull: PullRequest, session: str, comments: Sequence[Comment], changed_paths: Collection[str]
) -> Remediation:
    """Return a draft that answers each blocking finding which `session` made of these comments.

    The answer is the author's replies in that thread, or else says whether they changed the file.
    """
    kept = comments[:_MOST_COMMENTS]
    items = []
    for name, (thread, blocks) in _named_findings(kept):
        if not blocks:
            continue
        replies = [reply.text for reply in thread.replies if reply.by == pull.author]
        answer = screened("\n\n".join(replies), _share_of_a_record(kept))
        is_changed = thread.path in changed_paths if thread.path else bool(changed_paths)
        if is_changed:
            items.append(Item(f"{session}/{name}", changed=answer or "Pushed a change."))
        else:
            items.append(Item(f"{session}/{name}", not_changed=answer or "Left this file as it was."))
    summary = "Pushed after the review." if changed_paths else "Replied to the review."
    return Remediation(summary=summary, items=tuple(items))


def _on_no_file(by: str, text: str) -> Thread:
    return Thread(by, text, path="", line=None, quote="")


def _share_of_a_record(comments: Sequence[Comment]) -> int:
    """Return how many characters each of these comments may take."""
    return min(_LONGEST_TEXT, _TEXT_IN_A_RECORD // max(1, len(comments)))


def _named_findings(comments: Sequence[Comment]) -> Iterator[tuple[str, Comment]]:
    """Yield the comments that are findings, with their names: F1, F2 and so on."""
    findings = [comment for comment in comments if comment.is_a_finding]
    for number, comment in enumerate(findings, 1):
        yield f"F{number}", comment


def _finding(name: str, comment: Comment, reviewer: str, longest: int) -> Finding:
    thread = comment.thread
    path = screened(thread.path, _LONGEST_PATH)
    place = quote = None
    evidence = f"Seen in {path or 'the pull request'}."
    if thread.line and path == thread.path and "\n" not in path:
        place, evidence = f"{path}:{thread.line}", AT_THAT_LINE
        if not secrets.find(thread.quote):
            quote = visible(thread.quote)[: min(longest, _LONGEST_QUOTE)] or None
    if not comment.blocks:  # The author's replies to one that blocks go into the remediation.
        discussion = "\n".join(f"{person(reply.by)}: {reply.text}" for reply in thread.replies)
        evidence = screened(discussion, longest) or evidence
    return Finding(
        screened(thread.text, longest) or "(no text)",
        evidence,
        "fix" if comment.blocks else "accept",
        id=name,
        by=person(thread.by) if thread.by != reviewer else None,
        at=place,
        quote=quote,
    )
