"""The standing rules, the procedures and the reminders that apply to a piece of work."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, to_builtins

from sessionkit.brief.focus import deadline_words
from sessionkit.brief.overview import Overview, Unreviewed
from sessionkit.brief.recall import Reach
from sessionkit.brief.resume import poc_warnings
from sessionkit.checks.programs import is_installed, missing_programs, needs_of
from sessionkit.discipline.advice import review_command
from sessionkit.discipline.fold import position, timing_of
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.discipline.modes import MODES, Mode
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import checks_of, widenings
from sessionkit.discipline.stream import Stream
from sessionkit.output.handoff_view import with_reason
from sessionkit.output.terminal import clipped, one_line
from sessionkit.store.guidance import Guidance, Procedure

_OVERRIDES_SHOWN = 2


class Constraint(Struct, frozen=True):
    text: str
    source: str


class Offer(Struct, frozen=True):
    """A procedure, with the programs that it needs and this machine lacks."""

    procedure: Procedure
    missing: tuple[str, ...]


def constraints_for(
    policy: Policy, stream: Stream | None, mode: Mode | None, reach: Reach, guidance: Guidance
) -> list[Constraint]:
    """The team's own rules, after those of the mode and the plan."""
    found = []
    if mode and MODES[mode].read_only:
        but = ", except the tests that your contract pins" if mode == "planning" else ""
        found.append(Constraint(f"Change no governed file in {policy.word_for(mode)}{but}.", POLICY_FILES[0]))
    elif mode and stream and (plan := position(stream).plan):
        paths = [*plan.scope.paths, *(path for line in widenings(stream, plan) for path in line.paths)]
        paths += [path for fix in position(stream).fixes for path in fix.finding.paths]
        found.append(Constraint(f"Stay inside {', '.join(dict.fromkeys(paths))}.", plan.file))
        contract = stream.contract_of(plan)
        if contract and contract.pinned:
            pinned = ", ".join(pin.path for pin in contract.pinned)
            found.append(Constraint(f"Leave the pinned files as they are: {pinned}.", contract.file))
    if stream and stream.header.poc:
        where = f"only inside {', '.join(policy.poc_paths)}" if policy.poc_paths else "nowhere"
        found.append(Constraint(f"This is a proof of concept: it can be merged {where}.", stream.header.file))
    return found + [
        Constraint(with_reason(each.text, each.why), each.source)
        for each in guidance.constraints
        if each.applies(mode, reach.files, reach.patterns)
    ]


def procedures_for(mode: Mode | None, reach: Reach, guidance: Guidance, root: str) -> list[Offer]:
    return [
        offer(each, root) for each in guidance.procedures if each.applies(mode, reach.files, reach.patterns)
    ]


def offer(procedure: Procedure, root: str) -> Offer:
    missing = [program for program in procedure.needs if not is_installed(program, root)]
    missing += [each for step in procedure.steps for each in missing_programs(step.run or "", root)]
    return Offer(procedure, tuple(dict.fromkeys(missing)))


def machine_warnings(policy: Policy, stream: Stream | None, root: str) -> list[str]:
    """One for each of the contract's commands and the policy's checkers that could not start here."""
    return [
        f"The {kind} {name} runs {' and '.join(missing)}, which this machine lacks."
        for kind, name, missing in needs_of(policy, checks_of(stream), root)
        if missing and kind != "setup"
    ]


def reminders(overview: Overview, stream: Stream | None, guidance: Guidance, lines: int = 0) -> Iterator[str]:
    """Overrides come first, so that no brief is too short for them. `lines` is the stream's size."""
    overrides, total = overview.unreviewed(_OVERRIDES_SHOWN)
    yield from (override_words(overview.workspace.policy, each) for each in overrides)
    if total > len(overrides):
        yield f"{total} overrides await review in all: `sessionkit brief --all`."
    if stream and (deadline := timing_of(stream).deadline):
        yield f"This stream {deadline_words(deadline)}."
    for other in overview.streams:
        is_focus = stream is not None and other.name == stream.name
        is_promoted = any(each.header.follows == other.name for each in overview.streams)
        if not is_promoted and (is_focus or overview.person(other.header.by) == overview.me):
            yield from poc_warnings(other, lines if is_focus else 0)
    yield from machine_warnings(overview.workspace.policy, stream, overview.repo.root)
    for problem in {problem.path: problem for problem in reversed(guidance.problems)}.values():
        yield f"{problem.place} is invalid, so none of it is shown: {problem.message}"


def override_words(policy: Policy, found: Unreviewed) -> str:
    line = found.override
    what = [
        *(f"collapsed {policy.words_for(span)}" for span in line.collapses),
        *(f"waived {name}" for name in line.waives),
    ]
    return (
        f"An override awaits review: `{review_command(found.stream.name)}`. "
        f"{line.by} {' and '.join(what)}: {line.reason}"
    )


def procedure_words(offer: Offer, width: int | None = None) -> str:
    lacks = f" This machine lacks {' and '.join(offer.missing)}." if offer.missing else ""
    return one_line(f"{clipped(offer.procedure.text.rstrip('.'), width)} ({offer.procedure.source}).{lacks}")


def procedure_data(offer: Offer) -> dict[str, Any]:
    procedure = offer.procedure
    steps = [to_builtins(step) for step in procedure.steps]
    return {
        "title": procedure.text,
        "source": procedure.source,
        "steps": steps,
        "missing": list(offer.missing),
    }
