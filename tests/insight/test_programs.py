import pytest

from sessionkit.insight.programs import missing_programs


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("git status", []),
        ("no-such-tool --check", ["no-such-tool"]),
        ("CI=1 no-such-tool", ["no-such-tool"]),
        ("git status 2>&1 | no-such-tool && other-tool", ["no-such-tool", "other-tool"]),
        ("! no-such-tool\nother-tool", ["no-such-tool", "other-tool"]),
        ("if test -f x; then no-such-tool; fi", ["no-such-tool"]),
        ("for name in a b; do git log; done", []),
        ("git commit -m 'one; no-such-tool'", []),
        ("./absent.sh", ["./absent.sh"]),
        ("./present.sh && ./made-by-it", []),
        (". .venv/bin/activate && no-such-tool", []),
        ("cd web && ./build.sh", []),
        ("$TOOL run", []),
        ("echo 'unclosed", []),
    ],
)
def test_only_a_program_that_is_surely_missing_is_named(tmp_path, command, missing):
    (tmp_path / "present.sh").touch(mode=0o755)
    assert missing_programs([command], str(tmp_path)) == missing
