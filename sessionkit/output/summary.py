"""The job summary: where the change stands, what is unusual about it, and then each stream."""

from collections.abc import Iterable, Iterator, Sequence

from sessionkit.discipline.advice import state_before
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts, Result
from sessionkit.discipline.fold import position
from sessionkit.discipline.handoffs import AT_THAT_LINE, Check, Claims, Finding, Findings, Remediation, Work
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.problems import Problem, errors_in
from sessionkit.discipline.rules.commands import PENDING, checkers_due, checks_due, waived
from sessionkit.discipline.scope import checks_of, red_before, users_decisions, widenings
from sessionkit.discipline.stream import Stream
from sessionkit.discipline.verdict import Verdict, problems_with_cures
from sessionkit.discipline.wording import count
from sessionkit.output.diagram import diagram
from sessionkit.output.handoff_view import Part, view_of
from sessionkit.output.markdown import alert, blocks, bullets, code, fenced, folded, path, table, text, titled
from sessionkit.output.terminal import one_line

MOST_BYTES = 1_000_000  # GitHub shows nothing of a summary over 1 MiB.
_OUTPUT_LINES = 40
_UNUSUAL = {
    "override": "Override",
    "self-validation": "Self-validation",
    "contract": "Weaker contract",
    "poc": "Proof of concept",
}
_AUTHORS_TURN = {"uncovered-change", "unfinished-stream", "stale-validation", "unanswered-finding"}
_AUTHORS_TURN |= {"undeclared-skip", "unearned-done"}


def summary(verdict: Verdict, since_reviewed: str = "") -> str:
    facts = verdict.facts
    return _within_limit(
        f"## {text(headline(verdict))}",
        _unusual(verdict),
        *_problems(verdict.problems),
        titled("Notes", bullets(text(each.text) for each in verdict.notices if each.kind not in _UNUSUAL)),
        titled("Changed since it was last reviewed", since_reviewed and fenced(since_reviewed, "diff")),
        titled("Checkers", _commands("Checker", [each for each in facts.results if not each.command.stream])),
        *(stream_section(facts, stream) for stream in facts.active),
    )


def commands_summary(verdict: Verdict) -> str:
    """Return the summary of the job that only runs the commands."""
    results = verdict.facts.results
    state = "❌ The commands failed" if verdict.would_refuse else "✅ The commands passed"
    return _within_limit(
        f"## {state if results else '✅ This change needs no command'}",
        "The status `sessionkit` has the whole verdict, with the reviews.",
        *_problems(verdict.problems),
        titled("Notes", bullets(text(each.text) for each in verdict.notices)),
        titled("Commands", _commands("Name", results)),
    )


def failure_summary(error: SessionkitError) -> str:
    cure = fenced(error.fix, "sh") if error.fix else ""
    return blocks("## ❌ Broken: the gate could not run", text(error.message), cure) + "\n"


def headline(verdict: Verdict) -> str:
    """Plain text that tells work that only waits for someone from work that is broken."""
    facts = verdict.facts
    if not verdict.would_refuse:
        return f"✅ Passed: {_why_it_passes(verdict)}"
    # Under `enforce: warn` the verdict's own problems are all warnings.
    errors = errors_in(problems_with_cures(facts) if verdict.passes else verdict.problems)
    awaited = [each for each in errors if each.rule != PENDING]
    others = list(dict.fromkeys(each.rule for each in awaited if not _is_reviewers_turn(each)))
    broken = [rule for rule in others if rule not in _AUTHORS_TURN]
    if broken:
        state = f"❌ Broken: {', '.join(broken)}"
    elif others:
        state = f"✏️ Waiting for the author: {', '.join(others)}"
    elif awaited:
        state = "⏳ Waiting for a reviewer"
    else:
        state = f"⏳ {facts.commands_pending}"
    return f"{state} (not blocking, under enforce: warn)" if verdict.passes else state


def plain_headline(verdict: Verdict) -> str:
    """For a commit status, which may hold no emoji."""
    return one_line(headline(verdict).partition(" ")[2])


def stream_section(facts: Facts, stream: Stream) -> str:
    """Only for a stream whose records are whole."""
    return blocks(
        f"### {text(stream.header.title)}",
        f"{path(stream.name)} {text(_state(facts, stream))}.",
        fenced(diagram(facts.policy, stream), "mermaid"),
        titled("Asked for", text(stream.header.request or "")),
        titled("Plan", _plan(stream)),
        titled(
            "Decided beforehand",
            bullets(text(" ".join((each.what, each.why))) for each in users_decisions(stream)),
        ),
        titled("Claims", _claims(stream)),
        titled("Validation", _validations(stream)),
        titled("Findings", _findings(stream)),
        titled("Contract", _contract(facts, stream)),
    )


def outcome(result: Result) -> str:
    if not result.is_green:
        return f"❌ {result.ending}"
    return "✅ passed" if result.remembered else f"✅ passed in {result.seconds:.1f} s"


def _commands(heading: str, results: Iterable[Result]) -> str:
    rows = [(text(result.command.name), code(result.command.run), outcome(result)) for result in results]
    return table((heading, "Command", "Result"), rows)


def _is_reviewers_turn(problem: Problem) -> bool:
    is_only_waiting = problem.rule in ("unfinished-stream", "stale-validation", "contract-red")
    return is_only_waiting and problem.step is not None and problem.step.actor == "reviewer"


def _why_it_passes(verdict: Verdict) -> str:
    facts = verdict.facts
    if facts.purpose is None:
        return "there is no policy to judge it by yet"
    if not facts.governed:
        return "no governed file changed"
    if facts.purpose != "merge":
        return "fit to push; it has not been judged for merge"
    kinds = {notice.kind for notice in verdict.notices}
    validators = sorted({review.sealed.by for stream in facts.landing for review in position(stream).reviews})
    points = {
        "with an override": "override" in kinds,
        f"validated by {', '.join(validators)}": validators,
        "self-validated": "self-validation" in kinds,
        "an exact revert": facts.coverage.reverted,
        "a routine change": facts.coverage.routine,
    }
    why = "; ".join(fact for fact, holds in points.items() if holds) or "with no validation"
    is_due = checkers_due(facts) or any(map(checks_due, facts.landing))
    return f"{why}; commands not run" if is_due and not facts.results else why


def _unusual(verdict: Verdict) -> str:
    """Lawful, and still the first thing that a reviewer should read."""
    found = [
        (_UNUSUAL[notice.kind], text(notice.text), notice.stream)
        for notice in verdict.notices
        if notice.kind in _UNUSUAL
    ]
    for stream in verdict.facts.active:
        plan = position(stream).plan
        for line in widenings(stream, plan) if plan else ():
            words = f"{text(line.by)} added {', '.join(map(path, line.paths))}: {text(line.reason)}"
            found.append(("Wider scope", words, stream.name))
    is_several = len(verdict.facts.active) > 1
    items = [
        f"**{label}**{f' in {path(name)}' if name and is_several else ''}: {words}"
        for label, words, name in found
    ]
    return alert("WARNING", bullets(items)) if items else ""


def _problems(problems: Sequence[Problem]) -> Iterator[str]:
    """Problems with one cure stand together."""
    groups: dict[tuple[str, ...], list[Problem]] = {}
    for each in problems:
        groups.setdefault((each.level, each.rule, each.advice, str(each.fix), each.output), []).append(each)
    for (level, rule, advice, fix, output), group in groups.items():
        ending = "\n".join(output.strip().split("\n")[-_OUTPUT_LINES:])
        yield blocks(
            f"**{rule}**" + (" (warning)" if level == "warning" else ""),
            bullets(map(_placed, group)),
            ending and folded("The end of its output", fenced(ending)),
            text(advice),
            fix and fenced(fix, "sh"),
        )


def _placed(problem: Problem) -> str:
    if not problem.path:
        return text(problem.message)
    return f"{path(problem.place)} {text(problem.message.removeprefix(f'{problem.path} '))}"


def _within_limit(*sections: str) -> str:
    kept, size, left_out = [], 0, 0
    for section in filter(None, sections):
        needed = len(section.encode()) + 2
        if size + needed > MOST_BYTES:
            left_out += 1
        else:
            kept.append(section)
            size += needed
    if left_out:
        kept.append(f"{count(left_out, 'more section')} did not fit. The log lists every problem.")
    return blocks(*kept) + "\n"


def _state(facts: Facts, stream: Stream) -> str:
    stale = facts.stale_paths_of(stream) if stream in facts.landing else ()
    return state_before(facts.policy, next_step(facts.policy, stream, stale))


def _plan(stream: Stream) -> str:
    plan = position(stream).plan
    if plan is None:
        return ""
    widened = tuple(pattern for line in widenings(stream, plan) for pattern in line.paths)
    return blocks(
        text(plan.summary), _points([*view_of(plan), Part("Widened to", widened, holds_paths=True)])
    )


def _claims(stream: Stream) -> str:
    parts = []
    for work in position(stream).works:
        # Remediation only adds to the claims before it.
        claims = [
            each for each in stream.handoffs_of(Claims) if each.digest in stream.history.up_to([work.digest])
        ]
        for each in claims[-1:]:
            parts += [f"{text(each.sealed.by)}: {text(each.summary)}", _points(view_of(each))]
        if isinstance(work, Remediation):
            parts.append(f"Then {text(work.sealed.by)}: {text(work.summary)}")
    return blocks(*parts)


def _validations(stream: Stream) -> str:
    standing = {review.digest for review in position(stream).reviews}
    rows = []
    for review in stream.handoffs_of(Findings):
        session = stream.session_of(review)
        if not session.opening.fan_in:
            lens = f" ({session.opening.lens})" if session.opening.lens else ""
            rows.append(
                (
                    text(", ".join(session.people) + lens),
                    "the current claims" if review.digest in standing else "an earlier version",
                    "<br>".join(map(text, review.examined)),
                )
            )
    return table(("By", "Of", "Examined"), rows)


def _findings(stream: Stream) -> str:
    first_seen: dict[str, tuple[Findings, Finding]] = {}
    for review in stream.handoffs_of(Findings):
        for finding in review.findings:
            first_seen.setdefault(review.reference(finding), (review, finding))
    at = position(stream)
    still_open = {each.reference for each in (*at.fixes, *at.pivots)}
    answers = {
        item.finding: f"Changed: {item.changed}" if item.changed else f"Not changed: {item.not_changed}"
        for work in stream.handoffs_of(Work)
        for item in work.items
    }
    rows = [
        (
            f"{text(finding.id)} {text(finding.what)}",
            path(finding.at) if finding.at and finding.evidence == AT_THAT_LINE else text(finding.evidence),
            text(finding.by or review.sealed.by),
            finding.disposition,
            "**open**" if reference in still_open else text(answers.get(reference, "")),
        )
        for reference, (review, finding) in first_seen.items()
    ]
    return table(("Finding", "Evidence", "By", "Disposition", "Answer"), rows)


def _contract(facts: Facts, stream: Stream) -> str:
    rows = [
        (
            text(check.name),
            code(check.run) if check.run else text(check.manual or ""),
            "" if not check.run else "red" if check.run in red_before(stream) else "green",
            _result(facts, stream, check),
        )
        for check in checks_of(stream)
    ]
    return table(("Check", "Done when", "Before the work", "Result"), rows)


def _result(facts: Facts, stream: Stream, check: Check) -> str:
    if check.name in waived(stream):
        return "⚠️ waived"
    if check.manual:
        people = [each.sealed.by for each in position(stream).reviews if check.name in (each.confirmed or ())]
        return f"✅ confirmed by {text(', '.join(people))}" if people else "for the validator to confirm"
    for result in facts.results:
        if (result.command.stream, result.command.name) == (stream.name, check.name):
            return outcome(result)
    return "not run"


def _points(parts: Iterable[Part]) -> str:
    """Return the parts of a handoff as a list, with a list inside it for a part that has several items."""
    points = []
    for part in parts:
        items = [", ".join(map(path, part.items))] if part.holds_paths else list(map(text, part.items))
        if len(items) > 1:
            points.append(f"{part.heading}:" + "".join(f"\n  - {item}" for item in items))
        elif part.items:
            points.append(f"{part.heading}: {items[0]}")
    return bullets(points)
