"""Law 9: done means that the contract passes now."""

from sessionkit.discipline.case import Case
from sessionkit.discipline.results import Command
from sessionkit.discipline.rules.commands import checks_due, waived
from sessionkit.discipline.verdict import Verdict, verdict_on
from sessionkit.gate.process import Progress
from sessionkit.gate.running import run_commands
from sessionkit.work.desk import Desk


def run_contract(desk: Desk, progress: Progress | None = None) -> Verdict:
    """In the work tree as it is. Without a contract, the policy's checkers stand in."""
    policy, stream = desk.policy, desk.current
    desk.check_whole()
    skipped = waived(stream) if stream else set()
    checkers = [
        Command(each.name, each.run, each.timeout) for each in policy.checkers if each.name not in skipped
    ]
    commands = (checks_due(stream) if stream else []) or checkers
    return verdict_on(
        Case(policy=policy, results=run_commands(desk.repo, commands, commit=None, progress=progress))
    )
