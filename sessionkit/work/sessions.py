"""This module decides which stream and which session a command works in, and opens the session.

A new session links to the records that it follows. It also ends the caller's sessions that it replaces, and
takes over any unfinished session of the same mode and lens.
"""

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.advice import TITLE, advice_for
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fold import Position, position
from sessionkit.discipline.handoffs import Contract, Handoff
from sessionkit.discipline.ledger import Ending, Opening
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.stream import Session, Stream
from sessionkit.work.actor import sessions_here
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.contracts import numbered_checks, with_red_checks_noted
from sessionkit.work.endings import ending_of_abandoned
from sessionkit.work.new_records import linked_opening, random_id
from sessionkit.work.streams import begin, followed_stream, is_cut_from, stream_to_continue, title_from
from sessionkit.work.workspace import Workspace


class Request(Struct, frozen=True):
    """What the caller asks of a command that may open a session. Most fields are the flags of `start`."""

    mode: Mode | None = None
    title: str | None = None  # It begins a new stream.
    words: str | None = None  # What was asked for, in the asker's words. It also begins a new stream.
    reason: str | None = None  # Why the earlier modes are skipped.
    follows: str | None = None  # The stream that a new one follows up.
    poc: bool = False
    lens: str | None = None
    participants: tuple[str, ...] = ()
    self_reason: str | None = None  # Why the caller validates their own work.
    done_when: tuple[str, ...] = ()
    base: str | None = None
    answers: Mapping[str, str] = {}  # By finding, what was changed for it.
    disputes: Mapping[str, str] = {}  # By finding, why it is not acted on.
    reviewers: tuple[str, ...] = ()
    progress: Progress | None = None
    runs_checks: bool = True  # It is off for a session that is only being previewed.


def start(workspace: Workspace, request: Request) -> Written:
    """Open a session, in the requested mode or else the next one, and return what was written."""
    changeset = changeset_for(workspace, request)
    mode = request.mode or _next_mode(changeset, request)
    existing = _callers_session(changeset, mode, request.lens)
    if existing and workspace.actor.context in existing.contexts and not request.done_when:
        # An agent that asks again has not stopped, so its session goes on.
        return Written(changeset.stream, existing, (), ())
    opening = open_session(changeset, mode, request).opening
    # Only committed records tie a stream to this branch, and a declared skip has to reach the gate.
    is_on_this_branch = any(stream.folder == changeset.stream.folder for stream in workspace.streams)
    if is_on_this_branch and not opening.skips and not opening.contract:
        return changeset.keep_pending(changeset.check())
    return changeset.commit(f"Open {workspace.policy.word_for(mode)}")


def changeset_for(workspace: Workspace, request: Request, summary: str | None = None) -> Changeset:
    """Return a changeset on the current stream, or on a new one if the request asks for that.

    `summary` says what the work is. With it, new work gets a stream without asking, named from the summary.
    Raises SessionkitError if there is no stream and nothing to name one from.
    """
    workspace.check_whole()
    if request.title or request.words or request.follows or (summary and is_new_work(workspace, request)):
        return _begin_stream(workspace, request, summary)
    if workspace.current is None and request.mode == "exploration":
        # An explorer may not know yet what to call the work, so the branch names it.
        branch_words = re.sub(r"[-_]", " ", (workspace.branch or "").rpartition("/")[2])
        return _begin_stream(workspace, replace(request, title=f"Explore {branch_words}".strip()), None)
    with_a_title = workspace.command.plus(*TITLE)
    if workspace.current is None and workspace.command.subcommand in ("start", "handoff"):
        raise SessionkitError("This branch has no stream in progress. Begin one:", with_a_title)
    if request.poc or request.base:
        raise SessionkitError("--poc and --base describe a new stream. Begin one:", with_a_title)
    return Changeset(workspace, stream_to_continue(workspace))


def is_new_work(workspace: Workspace, request: Request) -> bool:
    """Return whether the branch has no stream of its own: none at all, or only one that it was cut from."""
    stream = workspace.current
    if stream is None:
        return True
    if workspace.named or request.lens or request.answers or request.disputes or workspace.session:
        return False  # The caller plainly means the current stream.
    return is_cut_from(workspace, stream)


def mode_to_write(changeset: Changeset, request: Request) -> Mode:
    """Return the mode of the caller's next handoff: the requested one, their session's, or the next one."""
    if request.mode:
        return request.mode
    sessions = changeset.workspace.actor.sessions_on(changeset.stream)
    return sessions[-1].mode if sessions else _next_mode(changeset, request)


def session_for(changeset: Changeset, mode: Mode, request: Request, *, parallel: bool = False) -> Session:
    """Return the caller's open session in this mode if it will do, and else open one.

    `parallel` is as for `open_session`. Raises Refused if the rules forbid the new session.
    """
    session = _callers_session(changeset, mode, request.lens)
    if session and _can_go_on(changeset.stream, session, request):
        return session
    session = open_session(changeset, mode, request, parallel=parallel)
    changeset.check()
    return session


def open_session(
    changeset: Changeset,
    mode: Mode,
    request: Request,
    *,
    parallel: bool = False,
    given: Opening | None = None,
) -> Session:
    """Add a new session to the changeset, and return it. The rules are not asked yet.

    `parallel` lets a validation go beside the caller's own findings that wait for answers. `given` holds the
    fields of the opening that the caller has decided already.
    """
    workspace, session_id = changeset.workspace, random_id()
    given = given or Opening()
    unfinished = _unfinished_sessions(changeset, mode, request.lens)
    _end_replaced_sessions(changeset, mode, request.lens)
    opening = replace(
        given,
        lens=request.lens,
        participants=given.participants or tuple(email.lower() for email in request.participants),
        reason=request.reason,
        self_reason=request.self_reason,
        head=workspace.recorded_head,
        branch=workspace.branch,
    )
    opening = _with_links(changeset, opening, mode, parallel)
    opening = _carrying_on(changeset, opening, unfinished)
    if request.done_when and mode == "planning":
        changeset.done_when = list(request.done_when)
    elif request.done_when:
        opening = replace(opening, contract=_add_contract_without_plan(changeset, session_id, mode, request))
    if mode == "validation":
        changeset.compare_with_claims()
    return changeset.open(opening, mode, session_id)


def _begin_stream(workspace: Workspace, request: Request, summary: str | None) -> Changeset:
    if workspace.named:
        raise SessionkitError(
            "--stream picks a stream, and --title or --from begins one. Give only one of them."
        )
    title_of_followed = followed_stream(workspace, request.follows).header.title if request.follows else ""
    description = summary or request.words
    title = request.title or (title_from(description) if description else title_of_followed)
    return begin(
        workspace,
        title,
        request=request.words or request.title,
        follows=request.follows,
        poc=request.poc,
        base=request.base,
    )


def _next_mode(changeset: Changeset, request: Request) -> Mode:
    """Return the mode to open when none is named. Raises SessionkitError if the stream is finished."""
    stream, workspace = changeset.stream, changeset.workspace
    standing, step = position(stream), next_step(workspace.policy, stream)
    if request.reason:  # It declares a skip.
        if standing.next == "exploration":
            return "execution" if request.done_when or request.poc else "planning"
        is_planned_again = standing.pivots or standing.is_returned
        if standing.next == "planning" and stream.header.poc and not is_planned_again:
            return "execution"
    if mode := standing.next or step.mode:
        return mode
    if request.lens:
        return "validation"
    if workspace.stale_paths_of(stream):
        return "execution"
    advice = advice_for(workspace.policy, step)
    raise SessionkitError(
        f"{stream.name} is finished. To do more on it, name the mode. {advice.text}", advice.command
    )


def _callers_session(changeset: Changeset, mode: Mode, lens: str | None) -> Session | None:
    """Return the caller's open session in this mode, through this lens or, with None, through any."""
    sessions = [
        session
        for session in changeset.workspace.actor.sessions_on(changeset.stream)
        if session.mode == mode and lens in (None, session.opening.lens)
    ]
    return sessions[-1] if sessions else None


def _can_go_on(stream: Stream, session: Session, request: Request) -> bool:
    """Return whether an open session will do: the request adds nothing to it, and nothing has outdated it."""
    if request.done_when or not set(request.participants) <= set(session.people):
        return False
    if session.mode == "validation":  # A validator keeps theirs, so that sealing it refuses newer claims.
        return True
    standing = position(stream)
    if standing.reversion and not stream.history.follows(session.opening.digest, standing.reversion.digest):
        return False
    return all(handoff.digest in session.opening.receives for handoff in standing.received_by(session.mode))


def _unfinished_sessions(changeset: Changeset, mode: Mode, lens: str | None) -> list[Session]:
    """Return the sessions that a new one of this mode and lens carries on.

    With no lens given, the caller's own open sessions count, whatever their lens.
    """
    stream = changeset.stream
    taken_over = {session_id for session in stream.sessions for session_id in session.opening.takes_over}
    unfinished = []
    for session in stream.sessions:
        if session.mode != mode or session.handoff or session.id in taken_over:
            continue
        is_same_role = session.opening.lens == lens or (
            lens is None and session in changeset.workspace.actor.sessions_on(stream)
        )
        if is_same_role and (session.is_open or _is_paused(stream, session)):
            unfinished.append(session)
    return unfinished


def _is_paused(stream: Stream, session: Session) -> bool:
    """Return whether the session was ended without a handoff, and no handoff has overtaken it since."""
    if not any(isinstance(line, Ending) for line in session.lines):
        return False
    before_it = stream.history.up_to([session.opening.digest])
    return all(handoff.digest in before_it for handoff in stream.handoffs)


def _end_replaced_sessions(changeset: Changeset, mode: Mode, lens: str | None) -> None:
    """End the caller's open sessions. One person has two at once only in one mode, through two lenses."""
    workspace, stream = changeset.workspace, changeset.stream
    callers_sessions = workspace.actor.sessions_on(stream)
    for session in sessions_here(workspace.repo, stream):
        is_same_role = session.mode == mode and session.opening.lens == lens
        is_opened_again = is_same_role and workspace.actor.goes_by(session.opening.by)
        is_left_behind = session in callers_sessions and (session.mode != mode or lens is None)
        if is_opened_again or is_left_behind:
            ending = ending_of_abandoned(workspace, changeset.stream, session, "Nobody closed this session.")
            changeset.log(ending, session)


def _with_links(changeset: Changeset, opening: Opening, mode: Mode, parallel: bool) -> Opening:
    """Return the opening with the records that it follows, and the modes that it skips."""
    if beside := _opening_to_work_beside(changeset, mode, opening.lens, parallel):
        reason = beside.reason if beside.skips else opening.reason
        return replace(
            opening, receives=beside.receives, after=beside.after, skips=beside.skips, reason=reason
        )
    links = linked_opening(changeset.stream, mode, may_skip=bool(opening.reason))
    return replace(opening, receives=links.receives, after=links.after, skips=(*links.skips, *opening.skips))


def _carrying_on(changeset: Changeset, opening: Opening, unfinished: list[Session]) -> Opening:
    """Return the opening as the successor of these sessions: it takes them over, and inherits their flags.

    One of the caller's own that has been ended needs no taking over.
    """
    actor = changeset.workspace.actor
    callers_own = [session for session in unfinished if actor.goes_by(session.opening.by)]
    if unfinished and not opening.lens:
        opening = replace(opening, lens=unfinished[0].opening.lens)
    if callers_own and not opening.self_reason:
        opening = replace(opening, self_reason=callers_own[0].opening.self_reason)
    still_open = {session.id for session in changeset.stream.sessions if session.is_open}
    takes_over = [
        session.id for session in unfinished if session not in callers_own or session.id in still_open
    ]
    return replace(opening, takes_over=tuple(takes_over))


def _opening_to_work_beside(
    changeset: Changeset, mode: Mode, lens: str | None, parallel: bool
) -> Opening | None:
    """Return the opening of a standing handoff that the new session is parallel to, and so shares links with.

    Return None if the new session follows the standing handoffs instead.
    """
    stream, standing = changeset.stream, position(changeset.stream)
    if standing.is_returned:
        return None
    openings = [stream.session_of(handoff).opening for handoff in _not_yet_built_on(standing, mode)]
    openings = [opening for opening in openings if not opening.fan_in]
    if not openings:
        return None
    same_lens = [opening for opening in openings if opening.lens == lens]
    if mode != "validation":
        return openings[0] if lens and not same_lens else None
    is_new_voice = not any(changeset.workspace.actor.goes_by(opening.by) for opening in same_lens)
    has_objections = standing.next in ("resolution", "planning")
    return openings[0] if (parallel or is_new_voice) and (has_objections or lens) else None


def _not_yet_built_on(standing: Position, mode: Mode) -> tuple[Handoff, ...]:
    """Return this mode's standing handoffs, while another can still be written beside them."""
    if mode == "exploration" and not (standing.plans or standing.works):
        return standing.syntheses
    if mode == "planning" and not (standing.works or standing.pivots):
        return standing.plans
    if mode == "execution" and not standing.reviews:
        return tuple(work for work in standing.works if work.mode == "execution")
    if mode == "validation":
        return standing.reviews
    return ()


def _add_contract_without_plan(changeset: Changeset, session_id: str, mode: Mode, request: Request) -> str:
    """Add the request's `done_when` to the changeset as a contract, and return its digest."""
    message = "--done-when is for planning, or for execution that has no contract yet."
    if changeset.stream.contracts:
        fix = Cure("sessionkit back planning --reason", Phrase("why the contract must change"))
        raise SessionkitError(message, fix)
    if mode != "execution":
        raise SessionkitError(message)
    contract = Contract(
        stream=changeset.stream.name, session=session_id, checks=numbered_checks(request.done_when)
    )
    if request.runs_checks:
        contract = with_red_checks_noted(changeset, contract, request.progress)
    return changeset.records.add_contract(contract)
