"""Law 8: giving, ending and reviewing an override."""

from dataclasses import replace

from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Override, OverrideEnd, OverrideReview
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.overrides import awaiting_review, stands_in_for_validation
from sessionkit.discipline.scope import checks_of
from sessionkit.discipline.stream import Stream
from sessionkit.store.streams import streams_with_overrides
from sessionkit.work.changeset import Writing, Written
from sessionkit.work.claims import from_commits, is_unchanged, title_from_commits, work_to_claim
from sessionkit.work.handoffs import answerable, seal
from sessionkit.work.sessions import Request, going_stream, writing_for
from sessionkit.work.workspace import Desk


def override(desk: Desk, given: Override, title: str | None = None) -> Written:
    """One that stands in for validation claims the committed work first, where that has not been done."""
    desk.check_whole()
    writing = writing_for(desk, Request(title=title), title or title_from_commits(desk))
    _check_waivers(writing, given)
    try:
        covers = _claims_for(writing, given) if stands_in_for_validation(given.collapses) else None
        if covers is None and not writing.stream.header.file:
            _claims_for(writing, given)
        writing.log(replace(given, stream=writing.stream.name, covers=covers))
        return writing.commit("Override")
    except Refused as refusal:
        # Nothing else is worth curing for an override that would be refused anyway.
        own = [each for each in refusal.problems if each.rule in ("invalid-override", "unsigned-record")]
        raise Refused(
            own or [_in_one_line(desk, each) for each in refusal.problems], refusal.headline
        ) from None


def end_overrides(desk: Desk) -> Written:
    writing = Writing(desk, going_stream(desk))
    if not writing.stream.overrides:
        raise SessionkitError(f"{writing.stream.name} has no override in force.")
    for line in writing.stream.overrides:
        writing.log(OverrideEnd(override=line.digest))
    # What the override excused is unlawful again, and that must not keep it from ending.
    return writing.commit("End the override", checked=False)


def review(desk: Desk, text: str | None) -> Written:
    writing = Writing(desk, desk.stream if desk.named else _only_unreviewed(desk))
    waiting = awaiting_review(desk.case(), writing.stream)
    if not waiting:
        raise SessionkitError(f"No override of {writing.stream.name} awaits review.")
    for line in waiting:
        writing.log(OverrideReview(override=line.digest, text=text))
    return writing.commit("Review the override")


def _claims_for(writing: Writing, given: Override) -> str:
    """The digest of claims for the work as committed."""
    edits, at = work_to_claim(writing), position(writing.stream)
    is_settled = at.next in (None, "validation") and not (at.is_returned or at.unmerged or at.fixes)
    if at.claims and is_settled and is_unchanged(writing.stream, edits):
        return at.claims.digest
    answers = {fix.reference: f"Left to an override: {given.reason}" for fix in answerable(writing)}
    return seal(writing, *from_commits(writing, Request(reason=given.reason), edits, answers)).digest


def _in_one_line(desk: Desk, problem: Problem) -> Problem:
    """In an emergency, a cure has to end with the override given."""
    if problem.rule == "undeclared-skip":
        return replace(
            problem, advice="Collapse planning too:", fix=f"{desk.command} --collapse planning:execution"
        )
    if problem.rule in ("out-of-scope", "missing-fan-in"):
        return replace(problem, fix=f"{problem.fix} && {desk.command}")
    if problem.rule in ("refused-handoff", "missing-handoff", "illegal-transition", "contract-changed"):
        advice = "If it cannot wait, leave that stream behind. Your commits and its findings stay:"
        drop = 'sessionkit drop --reason "An override takes its place."'
        return replace(problem, advice=advice, fix=f"{drop} && {desk.command} --collapse planning:execution")
    return problem


def _check_waivers(writing: Writing, given: Override) -> None:
    names = [checker.name for checker in writing.desk.policy.checkers]
    names += [check.name for check in checks_of(writing.stream)]
    if unknown := [name for name in given.waives if name not in names]:
        raise SessionkitError(
            f"No checker or check is called {unknown[0]}. There are: {', '.join(names) or 'none'}."
        )


def _only_unreviewed(desk: Desk) -> Stream:
    overridden = streams_with_overrides(desk.repo, desk.head)
    streams = [each for each in overridden if awaiting_review(desk.case(), each)]
    if not streams:
        raise SessionkitError("No override on this branch awaits review.")
    if len(streams) > 1:
        names = ", ".join(stream.name for stream in streams)
        raise SessionkitError(
            f"Several overrides await review: {names}. Say which one:",
            f"{desk.command} --stream {streams[0].name}",
        )
    return desk.with_waiting(streams[0])
