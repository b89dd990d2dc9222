"""This module writes and reads the line in which a forge keeps the result of a pull request's commands.

    Failed, tested with base 1a2b3c4d5e6f: tests [id 9f8e7d6c5b4a3210.2.0.0]

The brackets hold a digest of the target and the commands. Then come which of the commands were red, which did
not earn their green, and which fail with the base's tests. Those are hexadecimal sets of bits, the lowest for
the first command, since a status is short. Here the second command was red.
"""

import re
from collections.abc import Container, Iterable, Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.structs import replace

from sessionkit.discipline.commands import Command, Result
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.proofs import OldTests, Proof
from sessionkit.discipline.rules.commands import WEAKENED, checks_to_prove, is_unearned
from sessionkit.forges.forge import LONGEST_STATUS, Forge, PullRequest, Status

RESULT_NAME = "sessionkit commands"  # The name of the status, or on GitHub of the job, that has the line.
SHORT_ID = 12  # The line has this many digits of the base.
_LENGTH_OF_DIGEST = 16
_LINE = re.compile(
    r"\w+, tested with base (?P<base>[0-9a-f]+)\b.*"
    r"\[id (?P<digest>[0-9a-f]{16})\.(?P<red>[0-9a-f]+)\.(?P<unearned>[0-9a-f]+)\.(?P<weakened>[0-9a-f]+)\]"
)


class DueCommands(NamedTuple):
    """The commands that a pull request's head must pass on its way into `target`, and its facts so far."""

    target: str
    facts: Facts
    commands: Sequence[Command]
    # What was due before a comment waived some of it. Its result will do, so that a comment runs nothing.
    before_waivers: "DueCommands | None" = None

    @property
    def to_prove(self) -> list[Command]:
        """The checks that must also fail without the change."""
        return [check for stream in self.facts.active for check in checks_to_prove(self.facts.policy, stream)]

    @property
    def digest(self) -> str:
        """A digest of the target and of all that would be run. A result holds only for the same digest."""
        policy, to_prove = self.facts.policy, self.to_prove
        runs = [
            (command.stream, command.name, command.run, command.timeout, command in to_prove)
            for command in self.commands
        ]
        return sha256(
            ascii((self.target, policy.setup, policy.level_of(WEAKENED) == "off", runs)).encode()
        ).hexdigest()[:_LENGTH_OF_DIGEST]


class CommandsResult(NamedTuple):
    """How the commands ended. `facts` have their results in them."""

    facts: Facts
    base: str  # The short id of the target's commit that the head was merged with.
    line: str
    is_green: bool


def result_line(due: DueCommands, ran: Facts, base: str) -> str:
    """Return the line for the results and the proofs in `ran`. The head was merged with `base` for them."""
    red = [result.command for result in ran.results if not result.is_green]
    unearned = [command for proof in filter(is_unearned, ran.proofs) for command in proof.commands]
    weakened = [command for command in due.commands if command.name == ran.old_tests.command]
    bits = ".".join(f"{_as_bits(due, chosen):x}" for chosen in (red, unearned, weakened))
    code = f" [id {due.digest}.{bits}]"
    names = ", ".join(" ".join(command.name.split()) for command in red + unearned)
    tested_with = f"tested with base {base[:SHORT_ID]}"
    words = f"Failed, {tested_with}: {names}" if names else f"Passed, {tested_with}"
    return words[: LONGEST_STATUS - len(code)] + code


def result_among(due: DueCommands, reports: Iterable[Status]) -> CommandsResult | None:
    """Return the result of these very commands: a green one if there is any, or else the newest, or None."""
    by_digest = {ran.digest: ran for ran in (due.before_waivers, due) if ran}
    newest = None
    for report in sorted(reports, key=lambda report: report.at):
        line = _LINE.fullmatch(report.text)
        if line and (ran := by_digest.get(line["digest"])):
            red, unearned, weakened = (
                _from_bits(ran, int(line[key], 16)) for key in ("red", "unearned", "weakened")
            )
            newest = _result_from(due, line["base"], red, unearned, report.text)
            for command in weakened:
                newest = newest._replace(
                    facts=replace(newest.facts, old_tests=OldTests("failed", command=command.name))
                )
            if newest.is_green:
                break
    return newest


def kept_reports(forge: Forge, pull: PullRequest, head: str) -> list[Status]:
    """Return the status, if there is one, in which the result of the pull request's commands is kept."""
    return [status for status in forge.statuses(head) if status.name == _status_name(pull)]


def keep_line(forge: Forge, pull: PullRequest, line: str) -> None:
    """Keep the result of the pull request's commands as a status of its head, where any clone finds it."""
    forge.set_status(
        pull.head, _status_name(pull), "success" if line.startswith("Passed") else "failure", line
    )


def _status_name(pull: PullRequest) -> str:
    return RESULT_NAME if pull.target == pull.default_branch else f"{RESULT_NAME} into {pull.target}"


def _as_bits(due: DueCommands, chosen: Container[Command]) -> int:
    return sum(1 << index for index, command in enumerate(due.commands) if command in chosen)


def _from_bits(due: DueCommands, bits: int) -> set[Command]:
    return {command for index, command in enumerate(due.commands) if bits & 1 << index}


def _result_from(
    due: DueCommands, base: str, red: set[Command], unearned: set[Command], line: str
) -> CommandsResult:
    # A check whose proof was waived need not have earned its green.
    unearned = {command for command in unearned if command in due.to_prove}
    results = [
        Result(command, "failed" if command in red else "passed", is_from_earlier_run=True)
        for command in due.commands
    ]
    unearned_by_stream: dict[str | None, list[Command]] = {}
    for command in due.commands:
        if command in unearned:
            unearned_by_stream.setdefault(command.stream, []).append(command)
    proofs = tuple(Proof(tuple(commands), "unearned-elsewhere") for commands in unearned_by_stream.values())
    facts = replace(due.facts, results=tuple(results), proofs=proofs)
    return CommandsResult(
        facts, base, line, is_green=all(result.is_green for result in results) and not proofs
    )
