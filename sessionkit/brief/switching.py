"""Works out the commands that take the reader to a stream that is on another branch, or newer on a remote."""

from sessionkit.brief.cards import Card
from sessionkit.brief.overview import Overview
from sessionkit.discipline.cures import NO_COMMAND, Cure


def command_to_reach(overview: Overview, card: Card) -> Cure:
    """Return the command that brings the stream's newest records into the work tree."""
    ref = card.ref
    if ref is None:
        return Cure("git switch", overview.workspace.target)
    of_that_name = [other for other in overview.refs if other.branch == ref.branch]
    local = next((other for other in of_that_name if other.remote is None), None)
    if local is None:
        is_on_one_remote = len(of_that_name) == 1
        return Cure("git switch", ref.branch) if is_on_one_remote else Cure("git switch -t", ref.name)

    command = NO_COMMAND
    if ref.branch != overview.workspace.branch:
        command = Cure("cd", local.work_tree) if local.work_tree else Cure("git switch", ref.branch)
    if ref.remote:
        command = command.then(Cure("git pull --rebase --autostash", ref.remote, ref.branch))
    return command


def from_here(overview: Overview, card: Card, command: Cure) -> Cure:
    """Return the command, after whatever it takes to get to the stream's branch."""
    return command if card.is_here else command_to_reach(overview, card).then(command)


def is_picked_without_a_flag(overview: Overview, card: Card) -> bool:
    """Return whether a command on the stream's branch would surely pick it without `--stream`."""
    stream = card.stream
    if card.is_here:
        return overview.is_current(stream)
    if card.ref is None or overview.workspace.policy.protects(card.ref.branch):
        return False
    shares_its_branch = any(
        other.stream is not stream and other.ref == card.ref for other in overview.unlanded.values()
    )
    return not (shares_its_branch or stream.header.stacked_on or overview.is_on_this_branch(stream))
