"""One-line claims, and claims from commit messages."""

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
from sessionkit.work.handoffs import NO_FINDING, hand_off
from sessionkit.work.sessions import Request, changeset_for, is_new_work, open_session, session_for
from sessionkit.work.workspace import Workspace

_MOST_SUBJECTS = 50


def claim(workspace: Workspace, text: str, request: Request, *, skips_validation: bool = False) -> Written:
    """Where the request answers no finding, the text answers a single open one."""
    changeset = changeset_for(workspace, request, text)
    edits = work_to_claim(changeset)
    mode = mode_of_work(changeset.stream)
    if skips_validation:
        session = open_session(changeset, mode, request, given=Opening(skips=("validation",)))
    else:
        session = session_for(changeset, mode, with_skip_declared(changeset, request))
    return hand_off(
        changeset, session, drafted(changeset, session, (text,), edits, request), request.progress
    )


def claim_from_commits(workspace: Workspace, request: Request) -> Written:
    changeset = changeset_for(workspace, request, title_from_commits(workspace, request))
    edits = work_to_claim(changeset)
    return hand_off(changeset, *from_commits(changeset, with_skip_declared(changeset, request), edits))


def from_commits(
    changeset: Changeset, request: Request, edits: tuple[Fingerprint, ...]
) -> tuple[Session, Work]:
    """A session in the names of the commits' authors, so that its recorder is not a builder."""
    workspace = changeset.workspace
    commits = _commits(workspace, changeset.stream, edits)
    first, *others = dict.fromkeys(commit.email.lower() or workspace.actor.email for commit in commits)
    given = Opening(by=first, participants=tuple(others), recorded_by=workspace.actor.email)
    session = open_session(changeset, mode_of_work(changeset.stream), request, given=given)
    subjects = tuple(dict.fromkeys(_text(commit) for commit in commits))[-_MOST_SUBJECTS:]
    return session, drafted(changeset, session, subjects, edits, request)


def title_from_commits(workspace: Workspace, request: Request) -> str | None:
    """None where the work goes on in the current stream."""
    if not is_new_work(workspace, request):
        return None
    edits = workspace.coverage_of(workspace.current).loose if workspace.current else workspace.edits()
    if not edits:
        raise _nothing_to_claim(workspace)
    return _text(_commits(workspace, None, edits)[0])


def mode_of_work(stream: Stream) -> Mode:
    at = position(stream)
    is_returned = any(
        line.handoff == work.digest and work.mode == "resolution" for line in at.refusals for work in at.works
    )
    return "resolution" if at.next == "resolution" or is_returned else "execution"


def work_to_claim(changeset: Changeset) -> tuple[Fingerprint, ...]:
    """The stream's edits. Claims describe commits, so work that is only in the work tree is a mistake."""
    workspace, stream = changeset.workspace, changeset.stream
    edits = workspace.edits(stream)
    if is_unchanged(stream, edits) and (dirty := uncommitted(workspace, untracked=not edits)):
        message = f"Claims cover the work as committed, and {dirty[0]} is not. Commit it first:"
        raise SessionkitError(message, Cure("git status"))
    if not edits and not stream.header.file:
        raise _nothing_to_claim(workspace)
    return edits


def uncommitted(workspace: Workspace, *, untracked: bool = False) -> list[str]:
    """The governed paths that differ from the commit."""
    paths = uncommitted_paths(
        workspace.repo, "normal" if untracked else "no", paths_outside_records(workspace.repo)
    )
    return list(filter(workspace.policy.governs, paths))


def is_left_to_the_forge(workspace: Workspace) -> bool:
    """Whether someone else's pull request has no claims of its own, which it need not."""
    if not workspace.policy.forge.reviews or not all(map(is_whole, workspace.streams)):
        return False
    stream = workspace.current
    if stream and position(stream).next not in ("execution", "validation", None):
        return False
    loose = workspace.coverage_of(stream).loose if stream else workspace.edits()
    authors = authors_of(workspace.change_of(stream), loose)
    return bool(authors) and not any(map(workspace.actor.goes_by, authors))


def locked_out(workspace: Workspace, stream: Stream) -> str | None:
    """The author of unvalidated claims that the caller has just added to, if neither may validate now."""
    *earlier, _ = stream.handoffs_of(Work)
    if not earlier or stream.handoffs_of(Findings) or workspace.policy.fresh_context.validator != "person":
        return None
    return None if any(workspace.actor.goes_by(each.sealed.by) for each in earlier) else earlier[-1].sealed.by


def with_skip_declared(changeset: Changeset, request: Request) -> Request:
    """A one-line claim is its own reason for a skip, unless someone has begun to plan."""
    is_due = position(changeset.stream).next in ("exploration", "planning")
    is_planned = any(session.mode == "planning" for session in changeset.stream.sessions)
    if request.reason or is_planned or not is_due:
        return request
    return replace(request, reason="It is simple enough to claim in one line.")


def drafted(
    changeset: Changeset,
    session: Session,
    does: tuple[str, ...],
    edits: tuple[Fingerprint, ...],
    request: Request,
) -> Work:
    stream, text, answers = changeset.stream, does[-1], request.answers
    fixes = position(stream).fixes
    if not answers and not request.disputes and len(fixes) == 1 and session.mode == "resolution":
        answers = {fixes[0].reference: text}
    is_same = is_unchanged(stream, edits)
    items = tuple(
        Item(name, not_changed=answer) if is_same else Item(name, changed=answer)
        for name, answer in answers.items()
    )
    items += tuple(Item(name, not_changed=why) for name, why in request.disputes.items())
    answered = answers_in(text, stream, session)
    if session.mode == "resolution":
        # A remediation needs an item. One that answers nothing lets the rules name what is owed.
        earlier = position(stream).claims
        items = (
            items or (earlier.items if earlier and not fixes else ()) or (Item(NO_FINDING, not_changed=text),)
        )
        return Remediation(summary=text, items=items, answers=answered, reviewers=request.reviewers)
    # These claims replace the last ones, which are still true of the change.
    last = next(reversed(stream.handoffs_of(Claims)), None) if position(stream).works else None
    return Claims(
        summary=text,
        does=tuple(dict.fromkeys((*filter(is_worth_keeping, last.does if last else ()), *does))),
        does_not=last.does_not if last else (),
        scope=scope_for(edits),
        items=items,
        answers=answered,
        reviewers=request.reviewers,
    )


def answers_in(text: str, stream: Stream, session: Session) -> tuple[Answer, ...]:
    """A one-line handoff answers a refusal that had a single question."""
    questions = questions_for(stream, session)
    return (Answer(questions[0], text),) if len(questions) == 1 else ()


def scope_for(edits: tuple[Fingerprint, ...]) -> str:
    return default_claims_scope(escaped_path(edit.path) for edit in edits)


def is_unchanged(stream: Stream, edits: tuple[Fingerprint, ...]) -> bool:
    before = claimed(stream)
    return len(before) == len(edits) and all(
        edit.path in before and edit.is_same_edit(before[edit.path]) for edit in edits
    )


def _commits(workspace: Workspace, stream: Stream | None, edits: tuple[Fingerprint, ...]) -> list[Commit]:
    change = workspace.change_of(stream)
    commits = commits_behind(change, edits) or [
        commit for edit in edits for commit, _ in change.steps(edit.path)
    ]
    if not commits:
        raise _nothing_to_claim(workspace)
    return commits


def _text(commit: Commit) -> str:
    return commit.subject.encode("utf-8", "replace").decode().strip() or f"Commit {commit.id[:12]}"


def _nothing_to_claim(workspace: Workspace) -> SessionkitError:
    return SessionkitError(
        f"No commit here changes a governed file since {workspace.target}, so there is nothing to claim.",
        Cure("git status"),
    )
