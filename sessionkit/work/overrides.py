"""Law 8: giving, ending and reviewing an override."""

from msgspec.structs import replace

from sessionkit.discipline.cures import Cure, Phrase
from sessionkit.discipline.errors import Refused, SessionkitError
from sessionkit.discipline.fold import position
from sessionkit.discipline.ledger import Override, OverrideEnd, OverrideReview
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import UNEARNED, WEAKENED
from sessionkit.discipline.rules.overrides import awaiting_review, stands_in_for_validation
from sessionkit.discipline.scope import checks_of
from sessionkit.discipline.stream import Stream
from sessionkit.store.streams import streams_with_overrides
from sessionkit.work.changeset import Changeset, Written
from sessionkit.work.claims import from_commits, is_unchanged, title_from_commits, work_to_claim
from sessionkit.work.handoffs import answerable, seal
from sessionkit.work.sessions import Request, changeset_for, going_stream
from sessionkit.work.workspace import Workspace


def override(workspace: Workspace, given: Override, title: str | None = None) -> Written:
    """One that stands in for validation claims the committed work first, where that has not been done."""
    workspace.check_whole()
    changeset = changeset_for(workspace, Request(title=title), title or _title(workspace))
    _check_waivers(changeset, given)
    try:
        covers = _claims_for(changeset, given) if stands_in_for_validation(given.collapses) else None
        if covers is None and not changeset.stream.header.file:
            _claims_for(changeset, given)
        changeset.log(replace(given, stream=changeset.stream.name, covers=covers))
        return changeset.commit("Override")
    except Refused as refusal:
        # Nothing else is worth curing for an override that would be refused anyway.
        own = [each for each in refusal.problems if each.rule in ("invalid-override", "unsigned-record")]
        raise Refused(
            own or [_in_one_line(workspace, each) for each in refusal.problems], refusal.headline
        ) from None


def end_overrides(workspace: Workspace) -> Written:
    changeset = Changeset(workspace, going_stream(workspace))
    if not changeset.stream.overrides:
        raise SessionkitError(f"{changeset.stream.name} has no override in force.")
    for line in changeset.stream.overrides:
        changeset.log(OverrideEnd(override=line.digest))
    # What the override excused is unlawful again, and that must not keep it from ending.
    return changeset.commit("End the override", checked=False)


def review(workspace: Workspace, text: str | None) -> Written:
    changeset = Changeset(workspace, workspace.stream if workspace.named else _only_unreviewed(workspace))
    waiting = awaiting_review(workspace.facts(), changeset.stream)
    if not waiting:
        raise SessionkitError(f"No override of {changeset.stream.name} awaits review.")
    for line in waiting:
        changeset.log(OverrideReview(override=line.digest, text=text))
    return changeset.commit("Review the override")


def _claims_for(changeset: Changeset, given: Override) -> str:
    """The digest of claims for the work as committed."""
    edits, at = work_to_claim(changeset), position(changeset.stream)
    is_settled = at.next in (None, "validation") and not (at.is_returned or at.unmerged or at.fixes)
    if at.claims and is_settled and is_unchanged(changeset.stream, edits):
        return at.claims.digest
    answers = {fix.reference: f"Left to an override: {given.reason}" for fix in answerable(changeset)}
    return seal(
        changeset, *from_commits(changeset, Request(reason=given.reason, answers=answers), edits)
    ).digest


def _in_one_line(workspace: Workspace, problem: Problem) -> Problem:
    """In an emergency, a cure has to end with the override given."""
    if problem.rule == "undeclared-skip":
        return replace(
            problem,
            advice="Collapse planning too:",
            fix=workspace.command.plus("--collapse", "planning:execution"),
        )
    if problem.rule in ("out-of-scope", "missing-fan-in"):
        return replace(problem, fix=problem.fix.then(workspace.command))
    if problem.rule in ("refused-handoff", "missing-handoff", "illegal-transition", "contract-changed"):
        advice = "If it cannot wait, leave that stream behind. Your commits and its findings stay:"
        drop = Cure("sessionkit drop --reason", Phrase("An override takes its place."))
        return replace(
            problem, advice=advice, fix=drop.then(workspace.command.plus("--collapse", "planning:execution"))
        )
    return problem


def _check_waivers(changeset: Changeset, given: Override) -> None:
    names = [checker.name for checker in changeset.workspace.policy.checkers]
    names += [check.name for check in checks_of(changeset.stream)]
    if unknown := [name for name in given.waives if name not in (*names, UNEARNED, WEAKENED)]:
        raise SessionkitError(
            f"No checker or check is called {unknown[0]}. There are: {', '.join(names) or 'none'}."
        )


def _only_unreviewed(workspace: Workspace) -> Stream:
    overridden = streams_with_overrides(workspace.repo, workspace.head)
    streams = [each for each in overridden if awaiting_review(workspace.facts(), each)]
    if not streams:
        raise SessionkitError("No override on this branch awaits review.")
    if len(streams) > 1:
        names = ", ".join(stream.name for stream in streams)
        raise SessionkitError(
            f"Several overrides await review: {names}. Say which one:",
            workspace.command.plus("--stream", streams[0].name),
        )
    return workspace.with_pending(streams[0])


def _title(workspace: Workspace) -> str | None:
    return None if workspace.current else title_from_commits(workspace, Request())
