from tests.team import POLICY


def test_a_gate_starts_git_at_most_twelve_times(team, tmp_path):
    builder = team.found(POLICY + "checkers: [{name: tests, run: test -d src}]\n").branch("retry")
    builder.plan()
    builder.edit("line 1", "retry")
    builder.run("claim", "Uploads are retried on a timeout.")
    builder.acting_as("reviewer").run("accept", "Read the diff, and ran an upload.")

    trace = tmp_path / "trace"
    assert "Contract retries passed" in builder.acting_as(GIT_TRACE=str(trace)).run("gate").out
    started = [
        line.partition("built-in: ")[2] for line in trace.read_text().splitlines() if "built-in: " in line
    ]
    assert 0 < len(started) <= 12, "\n".join(started)
