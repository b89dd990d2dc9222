"""The five handoffs and the contract. The schemas describe each field."""

from typing import ClassVar, Literal

from msgspec import Struct, field

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.modes import MODE_OF, Kind, Mode

Disposition = Literal["fix", "pivot", "accept"]
Texts = tuple[str, ...]
AT_THAT_LINE = "Seen at that line."  # The evidence of a finding that only points at one. Digests hold it.


class Extra(tuple[tuple[str, object], ...]):
    """A person's own `x-` keys. They go into the sealed record, and never make two values differ."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Extra)

    def __hash__(self) -> int:
        return 0


class Typed(Struct, frozen=True, kw_only=True):
    """A mapping that a person typed."""

    extra: Extra = Extra()


class Choice(Typed, frozen=True):
    what: str
    why: str


class Answer(Typed, frozen=True):
    question: str
    answer: str


class Scope(Typed, frozen=True):
    included: Texts = field(name="in")
    out: Texts
    paths: Texts


class Lens(Typed, frozen=True):
    name: str
    paths: Texts = ("**",)
    reviewers: Texts = ()

    def may_be_given_by(self, person: str) -> bool:
        return not self.reviewers or is_listed(person, self.reviewers)


def is_listed(person: str, names: Texts) -> bool:
    """A person of a forge is `@login`. A list may leave out the sign."""
    return person.removeprefix("@").casefold() in (name.removeprefix("@").casefold() for name in names)


class Check(Typed, frozen=True):
    name: str
    run: str | None = None
    manual: str | None = None
    timeout: int = 600
    pins: Texts = ()


class Finding(Typed, frozen=True):
    what: str
    evidence: str
    disposition: Disposition
    id: str = ""
    paths: Texts = ()
    source: str | None = None
    by: str | None = None
    lens: str | None = None
    at: str | None = None
    quote: str | None = None

    @property
    def place(self) -> tuple[str, int] | None:
        """The path and the line that `at` names."""
        path, _, line = (self.at or "").rpartition(":")
        return (path, int(line)) if path else None


class Item(Typed, frozen=True):
    finding: str
    changed: str | None = None
    not_changed: str | None = None


class Observation(Struct, frozen=True):
    """What a command was seen to do, with the change and without. It is history, and never evidence."""

    run: str
    passes: bool | None = None
    passes_without: bool | None = None
    doubt: str | None = None


class Sealed(Struct, frozen=True, kw_only=True):
    """What the tool adds to a draft."""

    stream: str = ""
    session: str = ""
    by: str = ""
    at: str = ""
    opening: str = ""
    receives: Texts = ()
    merges: Texts = ()
    contract: str | None = None
    written_after: Texts = ()
    authors: Texts = ()
    changes: tuple[Fingerprint, ...] = ()
    more_changes: Texts = ()
    observed: tuple[Observation, ...] = ()
    signature: str | None = None


class Handoff(Typed, frozen=True, kw_only=True, dict=True):
    """A draft, or with `sealed` and `digest` filled in, a record."""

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
        return MODE_OF[self.kind]


class Synthesis(Handoff, frozen=True, kw_only=True):
    kind = "synthesis"
    possibilities: Texts
    tensions: Texts
    unknowns: Texts
    frames: Texts


class Plan(Handoff, frozen=True, kw_only=True):
    kind = "plan"
    assumptions: Texts
    scope: Scope
    deferred: Texts
    invalid_if: Texts
    done_when: tuple[Check, ...] = ()  # Only in a draft: sealing moves it to the contract.
    lenses: tuple[Lens, ...] = ()
    tasks: Texts = ()


class Work(Handoff, frozen=True, kw_only=True):
    """What a validator receives: claims or remediation, with the fingerprints of the whole change."""

    items: tuple[Item, ...] = ()
    reviewers: Texts = ()


class Claims(Work, frozen=True, kw_only=True):
    kind = "claims"
    does: Texts
    does_not: Texts
    scope: str


class Remediation(Work, frozen=True, kw_only=True):
    kind = "remediation"


class Findings(Handoff, frozen=True, kw_only=True):
    kind = "findings"
    examined: Texts
    findings: tuple[Finding, ...]
    confirmed: Texts | None = None
    withdraws: Texts = ()

    def reference(self, finding: Finding) -> str:
        """The name of a finding anywhere in its stream. A fan-in keeps the name that it had."""
        return finding.source or f"{self.sealed.session}/{finding.id}"

    @property
    def objects(self) -> bool:
        return any(finding.disposition != "accept" for finding in self.findings)

    @property
    def reopens(self) -> bool:
        """Whether it may be written while other findings wait for their answers."""
        return self.objects or bool(self.withdraws)


HANDOFF_TYPES: dict[Kind, type[Handoff]] = {
    handoff.kind: handoff for handoff in (Synthesis, Plan, Claims, Findings, Remediation)
}


class Contract(Struct, frozen=True, kw_only=True):
    stream: str
    session: str
    checks: tuple[Check, ...]
    red_before: Texts = ()
    pinned: tuple[Fingerprint, ...] = ()
    digest: str = ""
    file: str = ""


class MoreChanges(Struct, frozen=True, kw_only=True):
    """Fingerprints that did not fit in their handoff."""

    stream: str
    changes: tuple[Fingerprint, ...]
    digest: str = ""
    file: str = ""
