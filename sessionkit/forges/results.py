"""What a pull request's commands showed, as one line that is left on the forge for the judge to find.

    Failed, merged with 1a2b3c4d5e6f: tests [9f8e7d6c5b4a3210 red=2 unearned=0]

The brackets hold a digest of the target and the commands, and which of the commands were red or did not earn
their green. Those are hexadecimal sets of bits, the lowest for the first command, since a status is short.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.facts import Command, Facts, Proof, Result
from sessionkit.discipline.rules.commands import checks_to_prove
from sessionkit.forges.forge import Status

COMMANDS = "sessionkit commands"  # The name of the status, or on GitHub of the job, that has the line.
_LINE = re.compile(r"\w+, merged with ([0-9a-f]+)\b.*\[([0-9a-f]{16}) red=([0-9a-f]+) unearned=([0-9a-f]+)\]")
_LONGEST = 140  # Of a status's text.


class Due(NamedTuple):
    """The commands that one pull request's head must pass on its way into `target`."""

    target: str
    facts: Facts
    commands: Sequence[Command]

    @property
    def digest(self) -> str:
        proved = [
            check for stream in self.facts.active for check in checks_to_prove(self.facts.policy, stream)
        ]
        runs = [(each.stream, each.name, each.run, each.timeout, each in proved) for each in self.commands]
        return sha256(ascii((self.target, self.facts.policy.setup, runs)).encode()).hexdigest()[:16]


class Found(NamedTuple):
    """A result that was left earlier. `base` is the commit of the target that the head was merged with."""

    facts: Facts
    base: str
    is_green: bool


def line_for(due: Due, ran: Facts, base: str) -> str:
    """Return the line for the results and the proofs in `ran`."""
    red = [result.command for result in ran.results if not result.is_green]
    hollow = [proof for proof in ran.proofs if proof.stream and not proof.is_earned and not proof.doubt]
    unearned = [result.command for proof in hollow for result in proof.results]
    bits = [
        sum(1 << place for place, each in enumerate(due.commands) if each in some) for some in (red, unearned)
    ]
    code = f" [{due.digest} red={bits[0]:x} unearned={bits[1]:x}]"
    names = ", ".join(" ".join(command.name.split()) for command in red + unearned)
    words = f"Failed, merged with {base[:12]}: {names}" if names else f"Passed, merged with {base[:12]}"
    return words[: _LONGEST - len(code)] + code


def result_among(due: Due, reports: Iterable[Status]) -> Found | None:
    """Return the result of these very commands: a green one if there is any, and else the newest."""
    lines = (_LINE.fullmatch(report.text) for report in sorted(reports, key=lambda report: report.at))
    found = [
        _found(due, line[1], int(line[3], 16), int(line[4], 16))
        for line in lines
        if line and line[2] == due.digest
    ]
    return next((each for each in found if each.is_green), found[-1] if found else None)


def _found(due: Due, base: str, red: int, unearned: int) -> Found:
    results, hollow = [], dict[str | None, list[Result]]()
    for place, command in enumerate(due.commands):
        results.append(Result(command, "failed" if red >> place & 1 else "passed", remembered=True))
        if unearned >> place & 1:
            hollow.setdefault(command.stream, []).append(results[-1])
    proofs = tuple(Proof(tuple(some)) for some in hollow.values())
    return Found(replace(due.facts, results=tuple(results), proofs=proofs), base, not (red or unearned))
