"""How many commands the everyday work takes."""

import pytest

from tests.team import PLAN, Clone


class Counted(Clone):
    commands = 0

    def attempt(self, *args, stdin=""):
        self.commands += args[0] != "gate"
        return super().attempt(*args, stdin=stdin)


def people(team):
    builder = Counted(team.found().branch("work").path, "builder")
    builder.push()
    return builder, Counted(team.clone("reviewer", "work").path, "reviewer")


def pass_over(sender, receiver):
    sender.push("--force-with-lease", "origin", "HEAD")
    receiver.git("fetch", "-q")
    receiver.git("reset", "-q", "--hard", "origin/work")


def test_a_small_fix_takes_one_command_a_side(team):
    builder, reviewer = people(team)
    builder.edit("line 3", "three")
    builder.run("claim", "The third line is spelled out.")
    pass_over(builder, reviewer)
    reviewer.run("accept", "Read the one changed line.")

    assert reviewer.gate().json["problems"] == []
    assert (builder.commands, reviewer.commands) == (1, 1)


@pytest.mark.slow
def test_a_planned_change_with_three_rounds_a_rebase_and_a_last_edit(team):
    builder, reviewer = people(team)
    builder.plan(PLAN)
    builder.edit("line 10", "retry")
    builder.run("claim", "Uploads are retried after a timeout.")
    assert builder.commands == 3

    for round, line in enumerate((12, 14), 1):
        pass_over(builder, reviewer)
        reviewer.run(
            "finding", f"Line {line} is not retried.", "--evidence", "An upload against a slow server failed."
        )
        pass_over(reviewer, builder)
        builder.edit(f"line {line}", f"retry {line}")
        builder.run("claim", f"Line {line} is retried too.")
        assert (builder.commands, reviewer.commands) == (3 + round, round)
    pass_over(builder, reviewer)
    reviewer.run("accept", "Ran the upload against a slow server.")
    pass_over(reviewer, builder)

    colleague = team.clone("colleague")
    colleague.edit("line 35", "moved on")
    colleague.push()
    builder.git("pull", "-q", "--rebase", "origin", "main")
    assert builder.gate().json["problems"] == []
    assert (builder.commands, reviewer.commands) == (5, 3)

    builder.edit("line 16", "one last thing")
    assert builder.gate().errors == {"stale-validation"}
    builder.run("claim", "Line 16 is reworded.")
    pass_over(builder, reviewer)
    reviewer.run("accept", "Read the reworded line.")

    assert reviewer.gate().json["problems"] == []
    assert (builder.commands, reviewer.commands) == (6, 4)
    assert builder.git("status", "--porcelain") == reviewer.git("status", "--porcelain") == ""
