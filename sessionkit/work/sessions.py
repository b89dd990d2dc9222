"""Which stream and session a command works in, and opening the session."""

import re
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.checks.process import Progress
from sessionkit.discipline.advice import TITLE, advice_for
from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import Contract, Handoff
from sessionkit.discipline.ledger import Ending, Opening
from sessionkit.discipline.modes import Mode
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.stream import Session, Stream
from sessionkit.work.actor import sessions_here
from sessionkit.work.changeset import Changeset, Written, compare_with_claims
from sessionkit.work.contracts import numbered_checks, tried
from sessionkit.work.endings import cushion_for
from sessionkit.work.new_records import linked_opening, random_id
from sessionkit.work.streams import begin, followed_stream, is_cut_from, title_from
from sessionkit.work.workspace import Workspace


class Request(Struct, frozen=True):
    """The flags of `start`, and of `claim`. `answers` and `disputes` are by finding."""

    mode: Mode | None = None
    title: str | None = None
    words: str | None = None  # Of whoever asked for the work.
    reason: str | None = None
    follows: str | None = None
    poc: bool = False
    lens: str | None = None
    participants: tuple[str, ...] = ()
    self_reason: str | None = None
    done_when: tuple[str, ...] = ()
    base: str | None = None
    answers: Mapping[str, str] = {}
    disputes: Mapping[str, str] = {}
    reviewers: tuple[str, ...] = ()
    progress: Progress | None = None
    runs_checks: bool = True  # Off for a session that is only being previewed.


def changeset_for(workspace: Workspace, request: Request, title: str | None = None) -> Changeset:
    """On the current stream, or on a new one. `title` names that where the request does not."""
    workspace.check_whole()
    is_new = request.title or request.words or request.follows or (title and is_new_work(workspace, request))
    if is_new and workspace.named:
        raise SessionkitError(
            "--stream picks a stream, and --title or --from begins one. Give only one of them."
        )
    if is_new:
        inherited = followed_stream(workspace, request.follows).header.title if request.follows else ""
        said = title or request.words
        named = request.title or (title_from(said) if said else inherited)
        asked = request.words or request.title
        return begin(
            workspace, named, request=asked, follows=request.follows, poc=request.poc, base=request.base
        )
    if (
        workspace.current is None and request.mode == "exploration"
    ):  # An explorer may not know what to call it.
        words = re.sub(r"[-_]", " ", (workspace.branch or "").rpartition("/")[2])
        return changeset_for(workspace, replace(request, title=f"Explore {words}".strip()))
    if workspace.current is None and workspace.command.subcommand in ("start", "handoff"):
        raise SessionkitError(
            "This branch has no stream in progress. Begin one:", workspace.command.plus(*TITLE)
        )
    if request.poc or request.base:
        raise SessionkitError(
            "--poc and --base describe a new stream. Begin one:", workspace.command.plus(*TITLE)
        )
    return Changeset(workspace, going_stream(workspace))


def is_new_work(workspace: Workspace, request: Request) -> bool:
    """Whether the branch has no stream of its own. One that it was cut from is no place for its claims."""
    stream = workspace.current
    if stream is None:
        return True
    is_meant = workspace.named or request.lens or request.answers or request.disputes or workspace.session
    return not is_meant and is_cut_from(workspace, stream)


def going_stream(workspace: Workspace) -> Stream:
    """The current stream, which must not be final."""
    stream = workspace.stream
    if workspace.has_landed(stream) or position(stream).drop:
        state = "was dropped" if position(stream).drop else "has landed"
        fix = Cure("sessionkit start --from", stream.name, *TITLE)
        problem = Problem(
            "illegal-transition",
            f"{stream.name} {state}, and is final.",
            fix,
            "Begin a follow-up:",
            stream=stream.name,
        )
        raise Refused([problem])
    return stream


def session_for(changeset: Changeset, mode: Mode, request: Request, *, parallel: bool = False) -> Session:
    """The caller's open session in this mode, or a new one."""
    mine = own_session(changeset, mode, request)
    adds = request.done_when or set(request.participants) - set(mine.people if mine else ())
    # A newer plan opens a new session. A validator keeps theirs, so that sealing it refuses newer claims.
    if mine and not adds and (mode == "validation" or _is_current(changeset.stream, mine)):
        return mine
    session = open_session(changeset, mode, request, parallel=parallel)
    changeset.check()
    return session


def mode_to_write(changeset: Changeset, request: Request) -> Mode:
    mine = changeset.workspace.actor.sessions_on(changeset.stream)
    return request.mode or (mine[-1].mode if mine else _next_mode(changeset, request))


def own_session(changeset: Changeset, mode: Mode, request: Request) -> Session | None:
    mine = [
        each
        for each in changeset.workspace.actor.sessions_on(changeset.stream)
        if each.mode == mode and request.lens in (None, each.opening.lens)
    ]
    return mine[-1] if mine else None


def open_session(
    changeset: Changeset,
    mode: Mode,
    request: Request,
    *,
    parallel: bool = False,
    given: Opening | None = None,
) -> Session:
    """`parallel` puts it beside this mode's standing handoffs. `given` holds what the caller has decided."""
    workspace, name = changeset.workspace, random_id()
    left = _left_unfinished(changeset, mode, request)
    _end_superseded(changeset, mode, request)
    given = given or Opening()
    sibling = _sibling(changeset, mode, request.lens, parallel)
    linked = sibling or linked_opening(changeset.stream, mode, may_skip=bool(request.reason))
    opening = replace(
        given,
        receives=linked.receives,
        after=linked.after,
        lens=request.lens or next((each.opening.lens for each in left), None),
        participants=given.participants or tuple(email.lower() for email in request.participants),
        skips=sibling.skips if sibling else (*linked.skips, *given.skips),
        reason=sibling.reason if sibling and sibling.skips else request.reason,
        self_reason=request.self_reason
        or next(
            (each.opening.self_reason for each in left if workspace.actor.goes_by(each.opening.by)), None
        ),
        takes_over=tuple(
            each.id
            for each in left
            if not workspace.actor.goes_by(each.opening.by) or _is_open(changeset, each)
        ),
        contract=_contract(changeset, name, mode, request),
        head=workspace.recorded_head,
        branch=workspace.branch,
    )
    if mode == "validation":
        compare_with_claims(changeset)
    return changeset.open(opening, mode, name)


def start(workspace: Workspace, request: Request) -> Written:
    changeset = changeset_for(workspace, request)
    mode = request.mode or _next_mode(changeset, request)
    mine = own_session(changeset, mode, request)
    if (
        mine
        and workspace.actor.context
        and workspace.actor.context in mine.contexts
        and not request.done_when
    ):
        # An agent that asks again has not stopped, so its session goes on.
        return Written(changeset.stream, mine, (), ())
    session = open_session(changeset, mode, request)
    # Only committed records tie a stream to this branch, and a declared skip has to reach the gate.
    is_known = any(stream.folder == changeset.stream.folder for stream in workspace.streams)
    if is_known and not session.opening.skips and not session.opening.contract:
        return changeset.keep_pending(changeset.check())
    return changeset.commit(f"Open {workspace.policy.word_for(mode)}")


def _next_mode(changeset: Changeset, request: Request) -> Mode:
    stream, workspace = changeset.stream, changeset.workspace
    at, step = position(stream), next_step(workspace.policy, stream)
    if at.next == "exploration" and request.reason:
        return "execution" if request.done_when or request.poc else "planning"
    if at.next == "planning" and request.reason and stream.header.poc and not (at.pivots or at.is_returned):
        return "execution"
    if mode := at.next or step.mode or ("validation" if request.lens else None):
        return mode
    if workspace.stale_paths_of(stream):
        return "execution"
    advice = advice_for(workspace.policy, step)
    raise SessionkitError(
        f"{stream.name} is finished. To do more on it, name the mode. {advice.text}", advice.command
    )


def _is_current(stream: Stream, session: Session) -> bool:
    at = position(stream)
    is_sent_back = at.reversion is not None and not stream.history.follows(
        session.opening.digest, at.reversion.digest
    )
    return not is_sent_back and all(
        each.digest in session.opening.receives for each in at.opens(session.mode)
    )


def _is_open(changeset: Changeset, session: Session) -> bool:
    return any(each.id == session.id and each.is_open for each in changeset.stream.sessions)


def _left_unfinished(changeset: Changeset, mode: Mode, request: Request) -> list[Session]:
    """Sessions of this mode and lens that nobody has carried on, and that no handoff has overtaken."""
    stream = changeset.stream
    carried_on = {name for session in stream.sessions for name in session.opening.takes_over}
    return [
        session
        for session in stream.sessions
        if session.mode == mode and session.handoff is None and session.id not in carried_on
        if session.opening.lens == request.lens
        or (request.lens is None and session in changeset.workspace.actor.sessions_on(stream))
        if session.is_open
        or (any(isinstance(line, Ending) for line in session.lines) and _is_newest(stream, session))
    ]


def _is_newest(stream: Stream, session: Session) -> bool:
    linked = stream.history.up_to([session.opening.digest])
    return all(handoff.digest in linked for handoff in stream.handoffs)


def _end_superseded(changeset: Changeset, mode: Mode, request: Request) -> None:
    """One person does not sit twice at once, unless with two lenses."""
    workspace, stream = changeset.workspace, changeset.stream
    own = workspace.actor.sessions_on(stream)
    for session in sessions_here(workspace.repo, stream):
        is_same_role = session.mode == mode and session.opening.lens == request.lens
        if (is_same_role and workspace.actor.goes_by(session.opening.by)) or (
            session in own and (session.mode != mode or request.lens is None)
        ):
            changeset.log(
                cushion_for(workspace, changeset.stream, session, "Nobody closed this session."), session
            )


def _sibling(changeset: Changeset, mode: Mode, lens: str | None, parallel: bool) -> Opening | None:
    """The opening of a standing handoff that the new session works beside. It starts from the same place."""
    stream, at = changeset.stream, position(changeset.stream)
    if at.is_returned:
        return None
    standing: dict[Mode, tuple[Handoff, ...]] = {
        "exploration": () if at.plans or at.works else at.syntheses,
        "planning": () if at.works or at.pivots else at.plans,
        "execution": () if at.reviews else tuple(work for work in at.works if work.mode == "execution"),
        "validation": at.reviews,
        "resolution": (),
    }
    openings = [each for handoff in standing[mode] if not (each := stream.session_of(handoff).opening).fan_in]
    if mode != "validation":
        return openings[0] if openings and lens and all(each.lens != lens for each in openings) else None
    is_new_voice = all(
        each.lens != lens or not changeset.workspace.actor.goes_by(each.by) for each in openings
    )
    is_objected = at.next in ("resolution", "planning")
    return openings[0] if openings and (parallel or is_new_voice) and (is_objected or lens) else None


def _contract(changeset: Changeset, session: str, mode: Mode, request: Request) -> str | None:
    if not request.done_when:
        return None
    if mode == "planning":
        changeset.done_when = list(request.done_when)
        return None
    if mode != "execution" or changeset.stream.contracts:
        fix = (
            Cure("sessionkit back planning --reason", Phrase("why the contract must change"))
            if changeset.stream.contracts
            else None
        )
        raise SessionkitError("--done-when is for planning, or for execution that has no contract yet.", fix)
    checks = numbered_checks(request.done_when)
    contract = Contract(stream=changeset.stream.name, session=session, checks=checks)
    return changeset.records.add_contract(
        tried(changeset, contract, request.progress) if request.runs_checks else contract
    )
