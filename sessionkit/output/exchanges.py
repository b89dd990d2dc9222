"""Pairs each finding of a stream with what became of it: the builder's answer, or its withdrawal.

The job summary, `review`, `why`, `run` and a validator's brief all list findings through `exchanges_in`.
"""

from typing import NamedTuple

from sessionkit.discipline.handoffs import Finding, Findings, Item, Work
from sessionkit.discipline.stream import Stream
from sessionkit.output.handoff_view import finding_text


class Reply(NamedTuple):
    """The builder's answer to one finding, with the handoff that holds it."""

    work: Work
    item: Item


class Exchange(NamedTuple):
    """A finding, the review that first reported it, and what became of it."""

    review: Findings
    finding: Finding
    answer: Reply | None
    is_withdrawn: bool

    @property
    def reference(self) -> str:
        """The name that the finding has anywhere in its stream."""
        return self.review.reference(self.finding)

    @property
    def finder(self) -> str:
        """The person who reported the finding."""
        return self.finding.by or self.review.sealed.by

    @property
    def led_to_a_change(self) -> bool:
        return self.answer is not None and bool(self.answer.item.changed)

    @property
    def outcome(self) -> str:
        """What became of the finding, for a table's cell. It is empty if nothing has."""
        if self.answer is None:
            return "Withdrawn." if self.is_withdrawn else ""
        item = self.answer.item
        return f"Changed: {item.changed}" if item.changed else f"Not changed: {item.not_changed}"

    @property
    def words(self) -> str:
        """The finding in a few lines, and then a line for what became of it, if anything has."""
        text = finding_text(self.finding.id, self.finding)
        if self.answer is None:
            return f"{text}\n{self.outcome}" if self.outcome else text
        work, item = self.answer
        how = f"changed it: {item.changed}" if item.changed else f"did not change it: {item.not_changed}"
        return f"{text}\n{work.sealed.by} {how}"


def exchanges_in(stream: Stream) -> list[Exchange]:
    """Return the stream's findings, oldest first. One that later reviews copied is listed only once."""
    reviews = stream.handoffs_of(Findings)
    answers = {item.finding: Reply(work, item) for work in stream.handoffs_of(Work) for item in work.items}
    withdrawn = {reference for review in reviews for reference in review.withdraws}
    exchanges = []
    for review in reviews:
        for finding in review.findings:
            if not finding.source:
                reference = review.reference(finding)
                exchanges.append(Exchange(review, finding, answers.get(reference), reference in withdrawn))
    return exchanges
