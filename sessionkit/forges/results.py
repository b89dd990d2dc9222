"""This module writes and reads the line in which a forge keeps the result of a pull request's commands.

    Failed, merged with 1a2b3c4d5e6f: tests [9f8e7d6c5b4a3210 red=2 unearned=0]

The brackets hold a digest of the target and the commands, and which of the commands were red or did not earn
their green. Those are hexadecimal sets of bits, the lowest for the first command, since a status is short.
Here the second command was red.
"""

import re
from collections.abc import Container, Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.facts import Command, Facts, Proof, Result
from sessionkit.discipline.rules.commands import checks_to_prove
from sessionkit.forges.forge import LONGEST_STATUS, Status

RESULT_NAME = "sessionkit commands"  # The name of the status, or on GitHub of the job, that has the line.
SHORT_ID = 12  # The line has this many digits of the base.
_LENGTH_OF_DIGEST = 16
_LINE = re.compile(
    r"\w+, merged with (?P<base>[0-9a-f]+)\b.*"
    r"\[(?P<digest>[0-9a-f]{16}) red=(?P<red>[0-9a-f]+) unearned=(?P<unearned>[0-9a-f]+)\]"
)


class DueCommands(NamedTuple):
    """The commands that a pull request's head must pass on its way into `target`, and its facts so far."""

    target: str
    facts: Facts
    commands: Sequence[Command]

    @property
    def digest(self) -> str:
        """A digest of the target and of all that would be run. A result holds only for the same digest."""
        policy = self.facts.policy
        to_prove = [check for stream in self.facts.active for check in checks_to_prove(policy, stream)]
        runs = [
            (command.stream, command.name, command.run, command.timeout, command in to_prove)
            for command in self.commands
        ]
        return sha256(ascii((self.target, policy.setup, runs)).encode()).hexdigest()[:_LENGTH_OF_DIGEST]


class CommandsResult(NamedTuple):
    """How the commands ended. `facts` have their results in them."""

    facts: Facts
    base: str  # The short id of the target's commit that the head was merged with.
    is_green: bool


def result_line(due: DueCommands, ran: Facts, base: str) -> str:
    """Return the line for the results and the proofs in `ran`. The head was merged with `base` for them."""
    red = [result.command for result in ran.results if not result.is_green]
    failed_proofs = [
        proof for proof in ran.proofs if proof.stream and not proof.is_earned and not proof.doubt
    ]
    unearned = [result.command for proof in failed_proofs for result in proof.results]
    code = f" [{due.digest} red={_as_bits(due, red):x} unearned={_as_bits(due, unearned):x}]"
    names = ", ".join(" ".join(command.name.split()) for command in red + unearned)
    merged_with = f"merged with {base[:SHORT_ID]}"
    words = f"Failed, {merged_with}: {names}" if names else f"Passed, {merged_with}"
    return words[: LONGEST_STATUS - len(code)] + code


def result_among(due: DueCommands, reports: Iterable[Status]) -> CommandsResult | None:
    """Return the result of these very commands: a green one if there is any, or else the newest, or None."""
    newest = None
    for report in sorted(reports, key=lambda report: report.at):
        line = _LINE.fullmatch(report.text)
        if line and line["digest"] == due.digest:
            newest = _result_from(due, line["base"], int(line["red"], 16), int(line["unearned"], 16))
            if newest.is_green:
                break
    return newest


def _as_bits(due: DueCommands, chosen: Container[Command]) -> int:
    return sum(1 << index for index, command in enumerate(due.commands) if command in chosen)


def _result_from(due: DueCommands, base: str, red_bits: int, unearned_bits: int) -> CommandsResult:
    results = []
    unearned_by_stream: dict[str | None, list[Result]] = {}
    for index, command in enumerate(due.commands):
        bit = 1 << index
        result = Result(command, "failed" if red_bits & bit else "passed", is_from_earlier_run=True)
        results.append(result)
        if unearned_bits & bit:
            unearned_by_stream.setdefault(command.stream, []).append(result)
    # A proof in which the commands pass without the change is one that failed.
    proofs = tuple(Proof(tuple(passed)) for passed in unearned_by_stream.values())
    facts = replace(due.facts, results=tuple(results), proofs=proofs)
    return CommandsResult(facts, base, is_green=not red_bits and not unearned_bits)
