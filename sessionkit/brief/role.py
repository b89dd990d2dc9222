"""What `start` prints: all that the receiving role needs, and nothing that it may not see."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from sessionkit.brief.actions import OUTCOMES, Action, action_data, action_lines, in_session
from sessionkit.brief.guidance import (
    Constraint,
    Offer,
    constraints_for,
    procedure_data,
    procedure_words,
    procedures_for,
    reminders,
)
from sessionkit.brief.handoffs import (
    TASKS_LEFT,
    check_words,
    handoff_lines,
    message_words,
    own_exchanges,
    task_words,
    tasks_data,
    widening_words,
)
from sessionkit.brief.overview import Overview
from sessionkit.brief.recall import Recalled, reach_of, recall, recalled_words
from sessionkit.brief.resume import Since, last_looked_at, sealed_at, since_last_validation, where_it_stopped
from sessionkit.brief.terms import HEADINGS, Terms, terms_of
from sessionkit.brief.visibility import conversation
from sessionkit.discipline.fingerprints import ABSENT, Fingerprint
from sessionkit.discipline.fold import OpenFinding, position
from sessionkit.discipline.handoffs import Check, Claims, Handoff, Plan, Remediation
from sessionkit.discipline.layout import STREAMS
from sessionkit.discipline.ledger import Refusal, Reversion, Widening
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.scope import checks_of, claimed, users_decisions, widenings
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.handoff_view import finding_text, with_reason
from sessionkit.output.terminal import one_line, paragraphs, section
from sessionkit.store import codec
from sessionkit.store.guidance import guidance_in_work_tree
from sessionkit.work.workspace import Workspace

_FILES_SHOWN = 40
_RECALLED_SHOWN = 12


class Assignment(Struct, frozen=True, kw_only=True):
    stream: Stream
    session: Session
    handoffs: tuple[Handoff, ...]
    refusals: tuple[Refusal, ...]
    reversion: Reversion | None
    findings: tuple[OpenFinding, ...]  # Those that this session must answer.
    checks: tuple[Check, ...]
    widenings: tuple[Widening, ...]
    terms: Terms  # For a validator.
    change: tuple[Fingerprint, ...]
    start: str | None  # The commit that the change is against.
    since: Since | None
    stopped: tuple[str, ...]
    reminders: tuple[str, ...]
    constraints: tuple[Constraint, ...]
    procedures: tuple[Offer, ...]
    recalled: tuple[Recalled, ...]
    action: Action


def assignment(workspace: Workspace, stream: Stream, session: Session) -> Assignment:
    overview, guidance = Overview(workspace, stream), guidance_in_work_tree(workspace.repo)
    at, mode = position(stream), session.mode
    is_validator = mode == "validation"
    handoffs = _handed_over(stream, session)
    reach = reach_of(overview, stream, ())
    shown = {handoff.file for handoff in handoffs}
    return Assignment(
        stream=stream,
        session=session,
        handoffs=handoffs,
        refusals=tuple(line for line in at.refusals if any(line.handoff == each.digest for each in handoffs)),
        reversion=at.reversion if at.reversion and at.reversion.to == mode and not is_validator else None,
        findings=() if is_validator else (*at.pivots, *sorted(at.fixes, key=_by_name)),
        checks=checks_of(stream),
        widenings=tuple(widenings(stream, at.plan)) if at.plan else (),
        terms=terms_of(workspace, stream) if is_validator else {},
        change=tuple(claimed(stream).values()) if is_validator else (),
        start=_start_of(overview, stream) if is_validator else None,
        since=since_last_validation(stream) if is_validator else None,
        stopped=tuple(where_it_stopped(stream, mode, session)),
        reminders=tuple(reminders(overview, stream, guidance)),
        constraints=tuple(constraints_for(workspace.policy, stream, mode, reach, guidance)),
        procedures=tuple(procedures_for(mode, reach, guidance, workspace.repo.root)),
        recalled=tuple(
            item
            for item in recall(overview, stream, mode, session, reach, guidance)
            if item.source not in shown
        ),
        action=in_session(workspace.policy, stream, session),
    )


def role_brief(workspace: Workspace, stream: Stream, session: Session) -> str:
    return paragraphs(_blocks(workspace, assignment(workspace, stream, session)))


def role_brief_data(workspace: Workspace, stream: Stream, session: Session) -> dict[str, Any]:
    given = assignment(workspace, stream, session)
    return {
        "stream": stream.name,
        "title": stream.header.title,
        "session": session.id,
        "mode": session.mode,
        "role": MODES[session.mode].role,
        "outcome": OUTCOMES[session.mode],
        "handoffs": [_handoff_data(handoff) for handoff in given.handoffs],
        "questions": [question for line in given.refusals for question in line.questions],
        "reversion": given.reversion.reason if given.reversion else None,
        "findings": [{**codec.encode(each.finding), "id": _name(given, each)} for each in given.findings],
        "contract": [codec.encode(check) for check in given.checks],
        "widenings": [
            {"paths": line.paths, "reason": line.reason, "by": line.by} for line in given.widenings
        ],
        "dropped_or_weakened": given.terms.get("weaker_contract", []),
        "request": stream.header.request,
        "terms": given.terms,
        "tasks_left": tasks_data(stream),
        "change": [{"path": edit.path, "lines": edit.lines} for edit in given.change],
        "since_last_validation": to_builtins(given.since) if given.since else None,
        "resume": {"first": given.stopped, "remember": given.reminders},
        "constraints": [to_builtins(each) for each in given.constraints],
        "procedures": [procedure_data(each) for each in given.procedures],
        "recalled": [to_builtins(item) for item in given.recalled],
        "next_action": action_data(given.action),
    }


def _start_of(overview: Overview, stream: Stream) -> str | None:
    """A stacked stream starts where the claims of its unlanded parent were sealed."""
    below = overview.unlanded.get(stream.header.stacked_on or "")
    claims = position(below.stream).claims if below else None
    commit = sealed_at(below.stream, claims) if below and claims else None
    is_usable = commit and overview.repo.is_ancestor(commit, overview.workspace.head)
    return commit if is_usable else overview.workspace.change_of(stream).start


def _handed_over(stream: Stream, session: Session) -> tuple[Handoff, ...]:
    at, mode = position(stream), session.mode
    found = [stream.handoff(digest) for digest in session.opening.receives]
    if any(isinstance(each, Remediation) for each in found) and mode == "validation":
        found = [*stream.handoffs_of(Claims)[-1:], *found]  # Remediation says only what was fixed.
    if mode == "planning":
        found += at.plans  # The plan that is being replaced.
    for refused in (stream.handoff(line.handoff) for line in at.refusals):
        # Only their own author may see refused findings again.
        if refused and refused.mode == mode and (mode != "validation" or refused.sealed.by in session.people):
            found.append(refused)
    return tuple({each.digest: each for each in found if each}.values())


def _blocks(workspace: Workspace, given: Assignment) -> Iterator[list[str]]:
    stream, mode, lens = given.stream, given.session.mode, given.session.opening.lens
    yield [
        one_line(f'You are the {MODES[mode].role} of "{stream.header.title}" ({stream.name}).'),
        one_line(
            f"This {workspace.policy.word_for(mode)} session{f', with the {lens} lens,' if lens else ''} "
            f"ends with {OUTCOMES[mode]}."
        ),
    ]
    handed = {each for handoff in given.handoffs for each in handoff.decided}
    asked = {
        "request": list(filter(None, [stream.header.request])),
        "decisions": [
            with_reason(each.what, each.why) for each in users_decisions(stream) if each not in handed
        ],
    }
    yield from (section(HEADINGS[name], items) for name, items in (given.terms or asked).items())
    yield section("Where the work stopped:", given.stopped)
    for line in given.refusals:
        yield section(f"{line.by} refused the last handoff, and asks:", line.questions)
    if given.reversion:
        yield section(f"{given.reversion.by} sent the work back here:", [given.reversion.reason])
    for handoff in given.handoffs:
        is_to_build = mode == "execution" and isinstance(handoff, Plan)
        shown = replace(handoff, tasks=()) if is_to_build else handoff
        yield handoff_lines(shown, with_findings=not given.findings)
    yield section(TASKS_LEFT, task_words(stream) if mode == "execution" else ())
    yield section(
        "Findings to answer:", [finding_text(_name(given, each), each.finding) for each in given.findings]
    )
    if not given.terms:
        yield section(HEADINGS["checks"], map(check_words, given.checks))
        yield section(HEADINGS["widenings"], map(widening_words, given.widenings))
    # A person remembers anyway. Under another policy this may be an agent that no tool has reported.
    if not given.session.contexts and workspace.policy.fresh_context.validator == "person":
        yield section(
            "Your findings so far:",
            [each.words for each in own_exchanges(workspace, stream) if mode == "validation"],
        )
    if not given.session.contexts or mode != "validation":
        yield section("Asked and answered:", map(message_words, conversation(stream)))
    yield from _change(workspace, given)
    yield section("Do not forget:", given.reminders)
    yield section("Standing rules:", [each.text for each in given.constraints])
    yield section("Procedures:", map(procedure_words, given.procedures))
    recalled = recalled_words(given.recalled)
    if len(recalled) > _RECALLED_SHOWN:
        recalled[_RECALLED_SHOWN:] = [f"{len(recalled) - _RECALLED_SHOWN} more: `sessionkit brief --full`"]
    yield section("Worth knowing:", recalled)
    if mode in ("exploration", "planning"):
        yield ["To see what was tried before in a file or a folder: `sessionkit why PATH`"]
    yield action_lines(given.action)


def _change(workspace: Workspace, given: Assignment) -> Iterator[list[str]]:
    if not given.change:
        return
    size = f"{count(len(given.change), 'file')} and {count(sum(edit.lines for edit in given.change), 'line')}"
    files = [_edit_words(edit) for edit in given.change[:_FILES_SHOWN]]
    files += [f"and {len(given.change) - _FILES_SHOWN:,} more"] * (len(given.change) > _FILES_SHOWN)
    yield section(f"The change, {size}:", files) + _diff(given.start)
    if since := given.since:
        kinds = {"Changed": since.changed, "Added": since.added, "Left out": since.left_out}
        items = [f"{word}: {some_of(paths, _FILES_SHOWN)}" for word, paths in kinds.items() if paths]
        # After a rebase, a diff from the old commit would show other people's work too.
        is_linear = items and since.commit and workspace.repo.is_ancestor(since.commit, "HEAD")
        items += [f"As it was: {count(since.unchanged, 'file')}"] * bool(since.unchanged)
        is_rebased = not is_linear and not given.session.contexts and last_looked_at(workspace, given.stream)
        showing = (
            ["  sessionkit review --template"] if is_rebased else _diff(since.commit if is_linear else None)
        )
        yield section("Since the last validation:", items) + showing


def _diff(start: str | None) -> list[str]:
    """The records are left out of it, since they hold the builder's notes."""
    return [f"  git diff {start[:12]} HEAD -- :/ ':/^{STREAMS}'"] if start else []


def _edit_words(edit: Fingerprint) -> str:
    how = "new" if edit.old == ABSENT else "removed" if edit.new == ABSENT else count(edit.lines, "line")
    return one_line(f"{edit.path} ({how})")


def _name(given: Assignment, found: OpenFinding) -> str:
    is_unique = sum(each.finding.id == found.finding.id for each in given.findings) == 1
    return found.finding.id if is_unique else found.reference


def _by_name(found: OpenFinding) -> tuple[int, str]:
    return len(found.finding.id), found.finding.id


def _handoff_data(handoff: Handoff) -> dict[str, Any]:
    typed = {key: value for key, value in codec.encode(handoff).items() if key != "sealed"}
    return {
        **typed,
        "kind": handoff.kind,
        "by": handoff.sealed.by,
        "at": handoff.sealed.at,
        "file": handoff.file,
    }
