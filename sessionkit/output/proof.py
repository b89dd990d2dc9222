"""This module shows what `prove` found: for a terminal, as JSON, and for a CI job's page."""

from collections.abc import Iterable, Iterator
from typing import Any

from sessionkit.discipline.proofs import OldTests, Proof, Unnoticed
from sessionkit.discipline.wording import count
from sessionkit.output.markdown import blocks, code, fenced, folded, path, table, text, titled
from sessionkit.output.terminal import one_line, visible

_ANSWERS = {True: "Earned", False: "Not earned", None: "Nothing to earn"}
_LINES_OF_OUTPUT = 15


def proof_text(proof: Proof, old_tests: OldTests) -> str:
    """Return the answer, each unnoticed line with a break that was tried there, and any notes."""
    paragraphs = [_answer(proof)]
    if proof.output:
        paragraphs.append(visible(proof.output))
    if proof.unnoticed:
        lines = [one_line(f"  {line.path}:{line.line}  {line.change}") for line in proof.unnoticed]
        paragraphs.append("\n".join([f"No test noticed a break on {count(len(lines), 'line')}:", *lines]))
    if old_tests.outcome == "failed":
        quoted = (f"  | {line}".rstrip() for line in visible(_end_of(old_tests.output)).split("\n"))
        paragraphs.append("\n".join([old_tests.words, *quoted]))
    return "\n\n".join([*paragraphs, *_closing_words(proof)])


def proof_data(proof: Proof, old_tests: OldTests) -> dict[str, Any]:
    """Return the same as `--format json` prints it."""
    return {
        "earned": proof.earned,
        "reason": proof.sentence("the test command"),
        "old_tests": old_tests.outcome,
        "unnoticed": [line._asdict() for line in proof.unnoticed],
        "noticed_lines": proof.noticed_lines,
        "untried_lines": proof.untried_lines or 0,
        "runs": proof.runs,
    }


def proof_summary(proof: Proof, old_tests: OldTests) -> str:
    """Return the same as the Markdown page of a job."""
    failure = ""
    if old_tests.outcome == "failed":
        failure = blocks(
            text(old_tests.words), folded("The end of its output", fenced(_end_of(old_tests.output)))
        )
    heading = f"## {'❌' if proof.earned is False else '✅'} {text(_answer(proof))}"
    return (
        blocks(heading, unnoticed_section(proof.unnoticed), failure, *map(text, _closing_words(proof))) + "\n"
    )


def unnoticed_section(lines: Iterable[Unnoticed]) -> str:
    """Return a table of the lines under a title, or nothing if there are none."""
    rows = [(path(f"{line.path}:{line.line}"), code(line.change)) for line in lines]
    return titled("Lines that no test notices", table(("Line", "The tests still passed after we"), rows))


def _answer(proof: Proof) -> str:
    return f"{_ANSWERS[proof.earned]}. {proof.sentence('the test command')}"


def _closing_words(proof: Proof) -> Iterator[str]:
    sentences = []
    if proof.basis == "refactoring" and proof.unnoticed:
        sentences.append("If those lines do something new, it has no test yet.")
    if proof.noticed_lines:
        sentences.append(f"The tests noticed a break on {count(proof.noticed_lines, 'line')}.")
    if proof.untried_lines:
        sentences.append(
            f"There was no time for {count(proof.untried_lines, 'more line')}: give a larger --budget."
        )
    if sentences:
        yield " ".join(sentences)


def _end_of(output: str) -> str:
    return "\n".join(output.strip().split("\n")[-_LINES_OF_OUTPUT:])
