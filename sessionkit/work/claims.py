"""This module does the work of `claim`: it hands off committed work without a typed draft.

The handoff is made from one line of text, or from the commits' messages. It is claims or, where findings
wait for answers, a remediation.
"""

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Answer, Claims, Findings, Item, Remediation, Work
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.ledger import Opening
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.quality import is_worth_keeping
from sessionkit.discipline.rules.handoffs import questions_for
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Session, Stream
from sessionkit.gate.change import authors_of, commits_behind
from sessionkit.git.history import Commit
from sessionkit.git.work_tree import paths_outside_records, uncommitted_paths
from sessionkit.store.codec import escaped_path
from sessionkit.store.format_2 import default_claims_scope
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.findings import NO_FINDING
from sessionkit.work.handoffs import hand_off
from sessionkit.work.sessions import Request, changeset_for, is_new_work, open_session, session_for
from sessionkit.work.workspace import Workspace

_MOST_SUBJECTS = 50  # Claims from commits list only the newest subjects.


def claim(workspace: Workspace, text: str, request: Request, *, skips_validation: bool = False) -> Written:
    """Commit a handoff that describes the committed work in one line of text.

    If a single finding is open and the request answers none, the text is also the answer to that one.
    """
    changeset = changeset_for(workspace, request, text)
    edits = edits_to_claim(changeset)
    mode = _mode_of_work(changeset.stream)
    if skips_validation:
        session = open_session(changeset, mode, request, given=Opening(skips=("validation",)))
    else:
        session = session_for(changeset, mode, _with_skip_declared(changeset.stream, request))
    draft = _draft(changeset.stream, session, (text,), edits, request)
    return hand_off(changeset, session, draft, request.progress)


def claim_from_commits(workspace: Workspace, request: Request) -> Written:
    """Commit a handoff that is made of the commits' subjects, in the names of their authors."""
    changeset = changeset_for(workspace, request, title_from_commits(workspace, request))
    edits = edits_to_claim(changeset)
    session, draft = draft_from_commits(changeset, _with_skip_declared(changeset.stream, request), edits)
    return hand_off(changeset, session, draft)


def draft_from_commits(
    changeset: Changeset, request: Request, edits: tuple[Fingerprint, ...]
) -> tuple[Session, Work]:
    """Open a session for the commits behind these edits. Return it, and a draft that lists their subjects.

    The session is in the names of the commits' authors, so the caller does not count as a builder.
    """
    workspace, caller = changeset.workspace, changeset.workspace.actor.email
    commits = _commits_behind(workspace, changeset.stream, edits)
    first_author, *other_authors = dict.fromkeys(commit.email.lower() or caller for commit in commits)
    given = Opening(by=first_author, participants=tuple(other_authors), recorded_by=caller)
    session = open_session(changeset, _mode_of_work(changeset.stream), request, given=given)
    subjects = tuple(dict.fromkeys(map(_subject_of, commits)))
    return session, _draft(changeset.stream, session, subjects[-_MOST_SUBJECTS:], edits, request)


def title_from_commits(workspace: Workspace, request: Request) -> str | None:
    """Return the first unclaimed commit's subject, as the title of a new stream.

    Return None if the work goes on in the current stream. Raises SessionkitError if there is no such commit.
    """
    if not is_new_work(workspace, request):
        return None
    edits = _unclaimed_edits(workspace)
    if not edits:
        raise _nothing_to_claim(workspace)
    return _subject_of(_commits_behind(workspace, None, edits)[0])


def edits_to_claim(changeset: Changeset) -> tuple[Fingerprint, ...]:
    """Return the committed edits that the stream's next claims will hold.

    Raises SessionkitError if the only new work is uncommitted, or if a new stream would hold no edit.
    """
    workspace, stream = changeset.workspace, changeset.stream
    edits = workspace.edits(stream)
    if are_claimed_already(stream, edits) and (
        paths := uncommitted_governed_paths(workspace, untracked=not edits)
    ):
        message = f"Claims cover the work as committed, and {paths[0]} is not. Commit it first:"
        raise SessionkitError(message, Cure("git status"))
    is_new_stream = not stream.header.file
    if is_new_stream and not edits:
        raise _nothing_to_claim(workspace)
    return edits


def are_claimed_already(stream: Stream, edits: tuple[Fingerprint, ...]) -> bool:
    """Return whether the stream's standing claims hold exactly these edits."""
    claimed_edits = claimed(stream)
    return len(claimed_edits) == len(edits) and all(
        edit.path in claimed_edits and edit.is_same_edit(claimed_edits[edit.path]) for edit in edits
    )


def uncommitted_governed_paths(workspace: Workspace, *, untracked: bool = False) -> list[str]:
    """Return the governed paths that differ from HEAD, and with `untracked` also those that git lacks."""
    repo = workspace.repo
    paths = uncommitted_paths(repo, "normal" if untracked else "no", paths_outside_records(repo))
    return [path for path in paths if workspace.policy.governs(path)]


def is_left_to_the_forge(workspace: Workspace) -> bool:
    """Return whether the branch holds someone else's unclaimed work, under a policy that allows that.

    Where reviews on a forge count, an author need not claim. A local validator records the claims for them.
    """
    if not workspace.policy.forge.reviews or not all(map(is_whole, workspace.streams)):
        return False
    stream = workspace.current
    if stream and position(stream).next not in ("execution", "validation", None):
        return False
    authors = authors_of(workspace.change_of(stream), _unclaimed_edits(workspace))
    return bool(authors) and not any(map(workspace.actor.goes_by, authors))


def author_joined_unreviewed(workspace: Workspace, stream: Stream) -> str | None:
    """Return the author whose unreviewed claims the caller has just added to, or None.

    Both have now built part of the work, so neither may validate it. It is also None if the policy does not
    ask for another person.
    """
    *earlier_works, _ = stream.handoffs_of(Work)
    needs_another_person = workspace.policy.fresh_context.validator == "person"
    if not earlier_works or stream.handoffs_of(Findings) or not needs_another_person:
        return None
    authors = [work.sealed.by for work in earlier_works]
    return None if any(map(workspace.actor.goes_by, authors)) else authors[-1]


def answer_to_sole_question(text: str, stream: Stream, session: Session) -> tuple[Answer, ...]:
    """Return the text as the answer to a refusal that had a single question. Otherwise return no answers."""
    questions = questions_for(stream, session)
    return (Answer(questions[0], text),) if len(questions) == 1 else ()


def scope_for(edits: tuple[Fingerprint, ...]) -> str:
    """Return the `scope` of claims whose author gave none: a text that names the edited paths."""
    return default_claims_scope(escaped_path(edit.path) for edit in edits)


def _mode_of_work(stream: Stream) -> Mode:
    """Return resolution if findings wait for answers or a remediation was refused, and else execution."""
    standing = position(stream)
    refused = {refusal.handoff for refusal in standing.refusals}
    has_refused_remediation = any(
        work.mode == "resolution" and work.digest in refused for work in standing.works
    )
    return "resolution" if standing.next == "resolution" or has_refused_remediation else "execution"


def _with_skip_declared(stream: Stream, request: Request) -> Request:
    """Return the request with a reason for skipping the plan, unless someone has begun to write one."""
    would_skip = position(stream).next in ("exploration", "planning")
    has_begun_to_plan = any(session.mode == "planning" for session in stream.sessions)
    if request.reason or has_begun_to_plan or not would_skip:
        return request
    return replace(request, reason="It is simple enough to claim in one line.")


def _draft(
    stream: Stream, session: Session, does: tuple[str, ...], edits: tuple[Fingerprint, ...], request: Request
) -> Work:
    """Return the session's claims or remediation. The last of the statements in `does` is its summary."""
    summary = does[-1]
    items = _items(stream, session, summary, edits, request)
    answers = answer_to_sole_question(summary, stream, session)
    if session.mode == "resolution":
        items = items or _items_that_answer_nothing_new(stream, summary)
        return Remediation(summary=summary, items=items, answers=answers, reviewers=request.reviewers)
    does_not: tuple[str, ...] = ()
    earlier_claims = stream.handoffs_of(Claims)
    if earlier_claims and position(stream).works:
        # The new claims replace the last ones, whose statements are still true of the change.
        does = (*filter(is_worth_keeping, earlier_claims[-1].does), *does)
        does_not = earlier_claims[-1].does_not
    return Claims(
        summary=summary,
        does=tuple(dict.fromkeys(does)),
        does_not=does_not,
        scope=scope_for(edits),
        items=items,
        answers=answers,
        reviewers=request.reviewers,
    )


def _items(
    stream: Stream, session: Session, summary: str, edits: tuple[Fingerprint, ...], request: Request
) -> tuple[Item, ...]:
    """Return an item for each finding that the request answers or disputes."""
    answers, fixes = request.answers, position(stream).fixes
    if session.mode == "resolution" and len(fixes) == 1 and not answers and not request.disputes:
        answers = {fixes[0].reference: summary}
    if are_claimed_already(stream, edits):
        answered = [Item(finding, not_changed=answer) for finding, answer in answers.items()]
    else:
        answered = [Item(finding, changed=answer) for finding, answer in answers.items()]
    disputed = [Item(finding, not_changed=reason) for finding, reason in request.disputes.items()]
    return (*answered, *disputed)


def _items_that_answer_nothing_new(stream: Stream, summary: str) -> tuple[Item, ...]:
    """Return items for a remediation that was given none, since its schema needs one.

    With no finding open, the last handoff's items still hold. Otherwise an item that names no finding lets
    the rules say which answers are owed.
    """
    standing = position(stream)
    if standing.claims and standing.claims.items and not standing.fixes:
        return standing.claims.items
    return (Item(NO_FINDING, not_changed=summary),)


def _unclaimed_edits(workspace: Workspace) -> tuple[Fingerprint, ...]:
    return workspace.coverage_of(workspace.current).loose if workspace.current else workspace.edits()


def _commits_behind(
    workspace: Workspace, stream: Stream | None, edits: tuple[Fingerprint, ...]
) -> list[Commit]:
    """Return the commits that made these edits, or else all that touched their paths."""
    change = workspace.change_of(stream)
    commits = commits_behind(change, edits)
    if not commits:
        commits = [commit for edit in edits for commit, _ in change.steps(edit.path)]
    if not commits:
        raise _nothing_to_claim(workspace)
    return commits


def _subject_of(commit: Commit) -> str:
    """Return the commit's subject as text that a record can hold: valid UTF-8, and never empty."""
    return commit.subject.encode("utf-8", "replace").decode().strip() or f"Commit {commit.id[:12]}"


def _nothing_to_claim(workspace: Workspace) -> SessionkitError:
    return SessionkitError(
        f"No commit here changes a governed file since {workspace.target}, so there is nothing to claim.",
        Cure("git status"),
    )
