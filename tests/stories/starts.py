"""Where many stories begin. Each is built once, and returns the clone of the builder, on branch `work`."""

from tests.team import PLAN, POLICY, once


@once
def edited(team, policy=POLICY, files=None):
    """The builder has committed a small change: line 5 of the app says `retry`."""
    builder = team.found(policy, files).branch("work")
    builder.edit("line 5", "retry")
    return builder


@once
def claimed(team, policy=POLICY, files=None):
    """The small change is claimed."""
    builder = edited(team, policy, files)
    builder.run("claim", "Retry an upload")
    return builder


@once
def validated(team):
    """The small change is claimed, and a reviewer has accepted it."""
    builder = claimed(team)
    builder.acting_as("reviewer").run("accept", "Read the diff")
    return builder


@once
def planning(team):
    """The builder has opened a planning session on a new stream."""
    builder = team.found().branch("work")
    builder.run("start", "planning", "--title", "Retry uploads", "--reason", "The cause is known.")
    return builder


@once
def planned(team):
    """The builder has sealed `PLAN`, and has done none of its work."""
    builder = planning(team)
    builder.hand_off(PLAN)
    return builder


@once
def planned_and_claimed(team):
    """The plan is carried out on line 5, and the work is claimed."""
    builder = planned(team)
    builder.edit("line 5", "retry")
    builder.run("claim", "Uploads are tried again")
    return builder
