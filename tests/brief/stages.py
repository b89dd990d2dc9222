"""Repositories that several tests start from. Each function returns the builder's clone."""

from tests.team import POLICY, once


@once
def planned(team, policy=POLICY):
    """The branch `work` has a plan, and nothing is built."""
    builder = team.found(policy).branch("work")
    builder.plan()
    return builder


@once
def small_fix(team, policy=POLICY):
    """The branch `fix` changes one line, and has no stream."""
    builder = team.found(policy).branch("fix")
    builder.edit("line 1", "one")
    return builder


@once
def claimed_fix(team, policy=POLICY):
    builder = small_fix(team, policy)
    builder.run("claim", "Spell the first line out")
    return builder


@once
def accepted_fix(team, policy=POLICY):
    builder = claimed_fix(team, policy)
    builder.acting_as("reviewer").run("accept", "Read it and ran it")
    return builder


def only_stream_of(clone):
    """Return the name of the one stream in the work tree."""
    [folder] = (clone.path / ".sessionkit/streams").glob("*/*")
    return folder.name
