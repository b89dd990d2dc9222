"""Writes the summary of a CI job, in Markdown.

It says where the change stands, what is unusual about it and what is wrong, and then shows each stream.
"""

from collections.abc import Iterable, Iterator, Sequence

from sessionkit.discipline.commands import Result
from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fold import position
from sessionkit.discipline.lenses import approvals_of
from sessionkit.discipline.problems import Problem
from sessionkit.discipline.rules.commands import checkers_due, checks_due
from sessionkit.discipline.scope import widenings
from sessionkit.discipline.verdict import Verdict
from sessionkit.discipline.wording import count, some_of
from sessionkit.output.markdown import alert, blocks, bullets, code, fenced, folded, path, table, text, titled
from sessionkit.output.proof import unnoticed_section
from sessionkit.output.stream_summary import result_cell, stream_section
from sessionkit.output.terminal import one_line
from sessionkit.output.to_do import to_dos

MOST_BYTES = 1_000_000  # GitHub shows nothing of a summary over 1 MiB.
_OUTPUT_LINES = 40
# The kinds of notice that a reviewer should read first, with their labels.
_UNUSUAL = {
    "override": "Override",
    "self-validation": "Self-validation",
    "contract": "Weaker contract",
    "poc": "Proof of concept",
}


def summary(verdict: Verdict, since_reviewed: str = "") -> str:
    """Return the summary of a job that gave the whole verdict.

    `since_reviewed` is the diff of what changed after the last review, if anything did.
    """
    facts = verdict.facts
    notes = (text(notice.text) for notice in verdict.notices if notice.kind not in _UNUSUAL)
    checkers = [result for result in facts.results if not result.command.stream]
    return _within_limit(
        f"## {text(headline(verdict))}",
        _what_is_unusual(verdict),
        *_problem_sections(verdict.problems),
        unnoticed_section(line for proof in verdict.facts.proofs for line in proof.unnoticed),
        titled("Notes", bullets(notes)),
        titled(
            "Changed since it was last reviewed", fenced(since_reviewed, "diff") if since_reviewed else ""
        ),
        titled("Checkers", _commands_table("Checker", checkers)),
        *(stream_section(facts, stream) for stream in facts.active),
    )


def commands_summary(verdict: Verdict) -> str:
    """Return the summary of the job that only runs the commands."""
    results = verdict.facts.results
    if not results:
        state = "✅ This change needs no command"
    elif verdict.would_refuse:
        state = "❌ The commands failed"
    else:
        state = "✅ The commands passed"
    return _within_limit(
        f"## {state}",
        "The status `sessionkit` has the whole verdict, with the reviews.",
        *_problem_sections(verdict.problems),
        unnoticed_section(line for proof in verdict.facts.proofs for line in proof.unnoticed),
        titled("Notes", bullets(text(notice.text) for notice in verdict.notices)),
        titled("Commands", _commands_table("Name", results)),
    )


def failure_summary(error: SessionkitError) -> str:
    """Return the summary of a job in which the gate could not run at all."""
    cure = fenced(error.fix, "sh") if error.fix else ""
    return blocks("## ❌ Broken: the gate could not run", text(error.message), cure) + "\n"


def headline(verdict: Verdict) -> str:
    """Return an emoji and a plain sentence, which say whether the change passed, waits or is refused."""
    if not verdict.would_refuse:
        return f"✅ {plain_headline(verdict)}"
    return f"{'⏳' if to_dos(verdict)[0].is_only_waiting else '❌'} {plain_headline(verdict)}"


def plain_headline(verdict: Verdict) -> str:
    """Return the headline without its emoji, which a commit status may not hold."""
    facts = verdict.facts
    if verdict.would_refuse:
        sentence = to_dos(verdict)[0].sentence
        return one_line(f"Not blocking yet: {sentence}" if verdict.passes else sentence)
    if facts.forge.is_pull_request and facts.policy.forge.reviews:
        return one_line(_why_a_pull_request_passes(facts))
    return one_line(f"Passed: {_why_it_passes(verdict)}")


def _why_a_pull_request_passes(facts: Facts) -> str:
    overrides = [override for stream in facts.active for override in stream.overrides]
    approvers = list(
        dict.fromkeys(
            review.sealed.by for stream in facts.landing for review in approvals_of(facts.policy, stream)
        )
    )
    if operators := [override.by for override in overrides if override.covers and not override.waives]:
        sentence = f"{operators[-1]} has let it merge without a review."
    elif approvers:
        sentence = f"Approved by {' and '.join(approvers) if len(approvers) == 2 else some_of(approvers, 3)}."
    elif facts.coverage.routine:
        sentence = "This is a routine update, which needs no review."
    else:
        sentence = "Nothing in this change needs a review."
    if waived := dict.fromkeys(name for override in overrides for name in override.waives):
        sentence += f" Set aside: the check {' and '.join(waived)}."
    return sentence


def _why_it_passes(verdict: Verdict) -> str:
    facts = verdict.facts
    if facts.purpose is None:
        return "there is no policy to judge it by yet"
    if not facts.governed:
        return "no governed file changed"
    if facts.purpose != "merge":
        return "fit to push; it has not been judged for merge"
    reasons = list(_what_covers_it(verdict)) or ["with no validation"]
    has_commands = checkers_due(facts) or any(map(checks_due, facts.landing))
    if has_commands and not facts.results:
        reasons.append("commands not run")
    return "; ".join(reasons)


def _what_covers_it(verdict: Verdict) -> Iterator[str]:
    facts = verdict.facts
    notice_kinds = {notice.kind for notice in verdict.notices}
    validators = {review.sealed.by for stream in facts.landing for review in position(stream).reviews}
    if "override" in notice_kinds:
        yield "with an override"
    if validators:
        yield f"validated by {', '.join(sorted(validators))}"
    if "self-validation" in notice_kinds:
        yield "self-validated"
    if facts.coverage.reverted:
        yield "an exact revert"
    if facts.coverage.routine:
        yield "a routine change"


def _what_is_unusual(verdict: Verdict) -> str:
    """Return a box with what breaks no rule, and is still the first thing that a reviewer should read."""
    streams = verdict.facts.active

    def item(label: str, stream_name: str | None, words: str) -> str:
        where = f" in {path(stream_name)}" if stream_name and len(streams) > 1 else ""
        return f"**{label}**{where}: {words}"

    items = [
        item(_UNUSUAL[notice.kind], notice.stream, text(notice.text))
        for notice in verdict.notices
        if notice.kind in _UNUSUAL
    ]
    for stream in streams:
        if plan := position(stream).plan:
            for widening in widenings(stream, plan):
                added = ", ".join(map(path, widening.paths))
                words = f"{text(widening.by)} added {added}: {text(widening.reason)}"
                items.append(item("Wider scope", stream.name, words))
    return alert("WARNING", bullets(items)) if items else ""


def _problem_sections(problems: Sequence[Problem]) -> Iterator[str]:
    """Yield a section for each group of problems that have one rule and one cure."""
    groups: dict[tuple[str, ...], list[Problem]] = {}
    for problem in problems:
        shared = (problem.level, problem.rule, problem.advice, str(problem.fix), problem.output)
        groups.setdefault(shared, []).append(problem)
    for (level, rule, advice, fix, output), group in groups.items():
        end_of_output = "\n".join(output.strip().split("\n")[-_OUTPUT_LINES:])
        yield blocks(
            f"**{rule}** (warning)" if level == "warning" else f"**{rule}**",
            bullets(map(_place_and_message, group)),
            folded("The end of its output", fenced(end_of_output)) if end_of_output else "",
            text(advice),
            fenced(fix, "sh") if fix else "",
        )


def _place_and_message(problem: Problem) -> str:
    if not problem.path:
        return text(problem.message)
    return f"{path(problem.place)} {text(problem.message.removeprefix(f'{problem.path} '))}"


def _commands_table(heading: str, results: Iterable[Result]) -> str:
    rows = [(text(result.command.name), code(result.command.run), result_cell(result)) for result in results]
    return table((heading, "Command", "Result"), rows)


def _within_limit(*sections: str) -> str:
    """Return the page, without any section that would take it over `MOST_BYTES`."""
    kept, size, left_out = [], 0, 0
    for section in filter(None, sections):
        needed = len(f"{section}\n\n".encode())
        if size + needed > MOST_BYTES:
            left_out += 1
        else:
            kept.append(section)
            size += needed
    if left_out:
        kept.append(f"{count(left_out, 'more section')} did not fit. The log lists every problem.")
    return blocks(*kept) + "\n"
