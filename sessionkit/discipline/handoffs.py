"""This module defines the five kinds of handoff, the contract, and their parts.

The names of the fields are stored in records, so they never change. The schemas describe each field.
"""

from typing import ClassVar, Literal

from msgspec import Struct, field

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.modes import MODE_OF, Kind, Mode
from sessionkit.discipline.patterns import matches

Disposition = Literal["fix", "pivot", "accept"]
Texts = tuple[str, ...]
# This is the evidence of a finding that only points at a line. Digests cover it, so it never changes.
AT_THAT_LINE = "Seen at that line."


class Extra(tuple[tuple[str, object], ...]):
    """These are a person's own `x-` keys. They are kept in the record, and never make two values differ."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Extra)

    def __hash__(self) -> int:
        return 0


class Typed(Struct, frozen=True, kw_only=True):
    """This is the base of each mapping that a person types, and so may add `x-` keys to."""

    extra: Extra = Extra()


class Choice(Typed, frozen=True):
    """A choice is something that was decided or rejected, with the reason."""

    what: str
    why: str


class Answer(Typed, frozen=True):
    """This answers a question that was asked when an earlier handoff was refused."""

    question: str
    answer: str


class Scope(Typed, frozen=True):
    """A scope says what a plan takes in and leaves out, and has the patterns of the paths that may change."""

    included: Texts = field(name="in")
    out: Texts
    paths: Texts


class Lens(Typed, frozen=True):
    """A lens is a point of view, such as security, from which a change to `paths` has to be validated."""

    name: str
    paths: Texts = ("**",)
    reviewers: Texts = ()
    approvals: int = 1  # How many different people have to give it.

    @property
    def is_for_every_change(self) -> bool:
        """Return whether the lens singles out no paths."""
        return self.paths == ("**",)

    def covers(self, path: str) -> bool:
        """Return whether a change to this path needs the lens."""
        return matches(self.paths, path)

    def may_be_given_by(self, person: str) -> bool:
        """Return whether this person may validate through the lens. With no `reviewers`, anyone may."""
        return not self.reviewers or is_listed(person, self.reviewers)


class Check(Typed, frozen=True):
    """A check is one item of a contract: a command to `run`, or something `manual` to confirm."""

    name: str
    run: str | None = None
    manual: str | None = None
    timeout: int = 600
    pins: Texts = ()


class Finding(Typed, frozen=True):
    """A finding is something that a validator saw. It asks for a fix, a new plan (a pivot), or nothing."""

    what: str
    evidence: str
    disposition: Disposition
    id: str = ""
    paths: Texts = ()
    source: str | None = None  # In a merge of reviews, the reference of the finding that this one carries.
    by: str | None = None  # In a fan-in, who raised it.
    lens: str | None = None  # In a fan-in, the lens that it was raised through.
    at: str | None = None  # The place that it is about, as PATH:LINE.
    quote: str | None = None

    @property
    def place(self) -> tuple[str, int] | None:
        """Return the path and the line that `at` names, or None if it names none."""
        path, _, line = (self.at or "").rpartition(":")
        return (path, int(line)) if path else None


class Item(Typed, frozen=True):
    """An item answers one finding, named by its reference: it says what changed, or why nothing did."""

    finding: str
    changed: str | None = None
    not_changed: str | None = None


class Observation(Struct, frozen=True):
    """An observation says what a command did, with the change and without. It is history, never evidence."""

    run: str
    passes: bool | None = None
    passes_without: bool | None = None
    doubt: str | None = None  # Why that shows little.
    earned: bool | None = None  # It is given only where it is False.
    unnoticed: tuple[str, ...] | None = None
    old_tests: str | None = None  # What it printed, where it fails with the tests as they were.


class Sealed(Struct, frozen=True, kw_only=True):
    """This is what sessionkit adds to a draft when it seals it: who, when, and the links to other records."""

    stream: str = ""
    session: str = ""
    by: str = ""
    at: str = ""
    opening: str = ""  # The digest of the line that opened the session.
    receives: Texts = ()  # The digests of the handoffs that the session opened on.
    merges: Texts = ()  # The digests of the handoffs that this one merges.
    contract: str | None = None  # In a plan, the digest of its contract.
    written_after: Texts = ()  # In a plan, the governed paths that had been changed already.
    authors: Texts = ()  # The authors of the claimed commits.
    changes: tuple[Fingerprint, ...] = ()
    more_changes: Texts = ()  # The digests of the records that hold the rest of `changes`.
    observed: tuple[Observation, ...] = ()
    signature: str | None = None


class Handoff(Typed, frozen=True, kw_only=True, dict=True):
    """A handoff is what one session writes for the next.

    It is a draft until `sealed` and `digest` are filled in, and `file` is empty until it is committed.
    """

    kind: ClassVar[Kind]
    summary: str
    decided: tuple[Choice, ...] = ()
    rejected: tuple[Choice, ...] = ()
    tentative: Texts = ()
    context: Texts = ()
    answers: tuple[Answer, ...] = ()
    sealed: Sealed = Sealed()
    digest: str = ""
    file: str = ""

    @property
    def mode(self) -> Mode:
        """Return the mode that writes this kind of handoff."""
        return MODE_OF[self.kind]


class Synthesis(Handoff, frozen=True, kw_only=True):
    """A synthesis is the handoff of exploration."""

    kind = "synthesis"
    possibilities: Texts
    tensions: Texts
    unknowns: Texts
    frames: Texts


class Plan(Handoff, frozen=True, kw_only=True):
    """A plan is the handoff of planning."""

    kind = "plan"
    assumptions: Texts
    scope: Scope
    deferred: Texts
    invalid_if: Texts
    done_when: tuple[Check, ...] = ()  # Only in a draft: sealing moves it to the contract.
    lenses: tuple[Lens, ...] = ()
    tasks: Texts = ()


class Work(Handoff, frozen=True, kw_only=True):
    """Work is what a validator receives: claims or remediation, with the fingerprints of the whole change."""

    items: tuple[Item, ...] = ()
    reviewers: Texts = ()


class Claims(Work, frozen=True, kw_only=True):
    """Claims are the handoff of execution. They say what the change does."""

    kind = "claims"
    does: Texts
    does_not: Texts
    scope: str


class Remediation(Work, frozen=True, kw_only=True):
    """A remediation is the handoff of resolution. It answers findings, and replaces the claims."""

    kind = "remediation"


class Findings(Handoff, frozen=True, kw_only=True):
    """Findings are the handoff of validation, which is also called a review."""

    kind = "findings"
    examined: Texts
    findings: tuple[Finding, ...]
    confirmed: Texts | None = None  # The names of the manual checks that the validator confirms.
    withdraws: Texts = ()  # The references of the author's earlier findings that they take back.

    def reference(self, finding: Finding) -> str:
        """Return the name of a finding anywhere in its stream. A fan-in keeps the name that it had."""
        return finding.source or f"{self.sealed.session}/{finding.id}"

    @property
    def has_objections(self) -> bool:
        """Return whether some finding asks for a fix or a pivot."""
        return any(finding.disposition != "accept" for finding in self.findings)

    @property
    def may_join_open_findings(self) -> bool:
        """Return whether this review may be written while other findings wait for their answers."""
        return self.has_objections or bool(self.withdraws)


HANDOFF_TYPES: dict[Kind, type[Handoff]] = {
    handoff.kind: handoff for handoff in (Synthesis, Plan, Claims, Findings, Remediation)
}


class Contract(Struct, frozen=True, kw_only=True):
    """A contract holds the checks that say when the work is done."""

    stream: str
    session: str
    checks: tuple[Check, ...]
    red_before: Texts = ()  # The names of the checks that were red when the plan was sealed.
    pinned: tuple[Fingerprint, ...] = ()  # The files that the builder must leave as the planner had them.
    digest: str = ""
    file: str = ""


class MoreChanges(Struct, frozen=True, kw_only=True):
    """This record holds the fingerprints that did not fit in their handoff."""

    stream: str
    changes: tuple[Fingerprint, ...]
    digest: str = ""
    file: str = ""


def is_listed(person: str, names: Texts) -> bool:
    """Return whether the person is among the names, in any letter case, and with or without a login's `@`."""
    return person.removeprefix("@").casefold() in (name.removeprefix("@").casefold() for name in names)


def is_a_login(person: str) -> bool:
    """Return whether a record names this person as a forge does, and not by email."""
    return person.startswith("@")


def is_a_team(name: str) -> bool:
    """Return whether a name in a list of people is a forge's `@org/team`, and not a login or an email."""
    return "/" in name and not is_an_email(name)


def is_an_email(name: str) -> bool:
    """Return whether a name in a list of people is an email. A login may be written as `@login`."""
    return "@" in name.removeprefix("@")
