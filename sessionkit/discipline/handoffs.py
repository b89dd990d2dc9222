"""The five handoffs and the contract. The schemas describe each field."""

from dataclasses import field
from typing import ClassVar, Literal

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.modes import MODE_OF, Kind, Mode

Disposition = Literal["fix", "pivot", "accept"]
Texts = tuple[str, ...]


@frozen(kw_only=True)
class Typed:
    """A mapping that a person typed. `extra` carries their `x-` keys into the sealed record."""

    extra: tuple[tuple[str, object], ...] = field(default=(), compare=False)


@frozen
class Choice(Typed):
    what: str
    why: str


@frozen
class Answer(Typed):
    question: str
    answer: str


@frozen
class Scope(Typed):
    included: Texts
    out: Texts
    paths: Texts


@frozen
class Lens(Typed):
    name: str
    paths: Texts = ("**",)


@frozen
class Check(Typed):
    name: str
    run: str | None = None
    manual: str | None = None
    timeout: int = 600
    pins: Texts = ()


@frozen
class Finding(Typed):
    what: str
    evidence: str
    disposition: Disposition
    id: str = ""
    paths: Texts = ()
    source: str | None = None
    by: str | None = None
    lens: str | None = None


@frozen
class Item(Typed):
    finding: str
    changed: str | None = None
    not_changed: str | None = None


@frozen(kw_only=True)
class Sealed:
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
    signature: str | None = None


@frozen(kw_only=True)
class Handoff(Typed):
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


@frozen(kw_only=True)
class Synthesis(Handoff):
    kind = "synthesis"
    possibilities: Texts
    tensions: Texts
    unknowns: Texts
    frames: Texts


@frozen(kw_only=True)
class Plan(Handoff):
    kind = "plan"
    assumptions: Texts
    scope: Scope
    deferred: Texts
    invalid_if: Texts
    done_when: tuple[Check, ...] = ()  # Only in a draft: sealing moves it to the contract.
    lenses: tuple[Lens, ...] = ()


@frozen(kw_only=True)
class Work(Handoff):
    """What a validator receives: claims or remediation, with the fingerprints of the whole change."""

    items: tuple[Item, ...] = ()


@frozen(kw_only=True)
class Claims(Work):
    kind = "claims"
    does: Texts
    does_not: Texts
    scope: str


@frozen(kw_only=True)
class Remediation(Work):
    kind = "remediation"


@frozen(kw_only=True)
class Findings(Handoff):
    kind = "findings"
    examined: Texts
    findings: tuple[Finding, ...]
    confirmed: Texts | None = None

    def reference(self, finding: Finding) -> str:
        """The name of a finding anywhere in its stream. A fan-in keeps the name that it had."""
        return finding.source or f"{self.sealed.session}/{finding.id}"

    @property
    def objects(self) -> bool:
        return any(finding.disposition != "accept" for finding in self.findings)


HANDOFF_TYPES: dict[Kind, type[Handoff]] = {
    handoff.kind: handoff for handoff in (Synthesis, Plan, Claims, Findings, Remediation)
}


@frozen(kw_only=True)
class Contract:
    stream: str
    session: str
    checks: tuple[Check, ...]
    red_before: Texts = ()
    pinned: tuple[Fingerprint, ...] = ()
    digest: str = ""
    file: str = ""


@frozen(kw_only=True)
class MoreChanges:
    """Fingerprints that did not fit in their handoff."""

    stream: str
    changes: tuple[Fingerprint, ...]
    digest: str = ""
    file: str = ""
