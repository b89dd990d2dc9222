from sessionkit.local.clock import today
from tests.brief.stages import accepted_fix, only_stream_of
from tests.team import POLICY


def test_the_log_filters_landed_and_unlanded_streams_alike(team):
    builder = accepted_fix(team, POLICY + "mode_names: {validation: review}\n")
    landed = only_stream_of(builder)
    builder.push("origin", "fix:main")
    builder.branch("next").run("start", "--title", "Look around")
    builder.run("note", "A cache", "--kind", "rejected")
    builder.run("note", "It was two lines.", "--kind", "correction", "--stream", landed)

    def log(*args):
        return [
            line.get("kind", line["event"])
            for line in builder.run("log", "--format", "json", *args).json["lines"]
        ]

    assert sorted(log()) == ["correction", "open", "open", "open", "rejected", "seal", "seal"]
    assert log("--stream", "spell") == ["open", "seal", "open", "seal", "correction"]
    assert log("--mode", "review") == log("--author", "REVIEWER") == ["open", "seal"]
    assert log("--kind", "rejected", "--kind", "question") == ["rejected"]
    assert log("--since", today(), "--until", "today") == log()
    assert log("--until", "yesterday") == log("--since", "tomorrow") == []
    assert log("-n", "3") == log()[-3:]
    assert "--limit 0" in builder.run("log", "-n", "3").out
    assert "reviewer@example.com, review" in builder.run("log").out
    assert [builder.attempt("log", *wrong).status for wrong in (["--mode", "x"], ["--kind", "x"])] == [2, 2]
