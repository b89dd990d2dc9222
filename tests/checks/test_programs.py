import pytest

from sessionkit.checks.programs import missing_programs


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
        ("CI=1 env A=b absent", ["absent"]),
        ("! git grep -q 'a; absent' 2>&1 | cat > log # absent", []),
        ("git log \\\n  absent", []),
        ('PATH="$PWD:${PATH}" present.sh', []),
        ('PATH="$PWD:${PATH}" absent', ["absent"]),
        ("PATH=~/bin absent", []),
        ("PATH=$PWD; present.sh", []),
        ("absent $(git ls-files); other-tool", ["absent"]),
        ("lint() { git status; }; lint", []),
        ("tools/$(uname)/check", []),
        ("git log | grep '(' absent \\; other-tool", []),
        ('echo "a #b"; absent # it\'s; other-tool', ["absent"]),
        ("python -m pytest", []),
        ("python -m present.check", []),
        ("python -m absent", ["the Python module absent"]),
    ],
)
def test_only_a_program_that_is_surely_missing_is_named(tmp_path, command, missing):
    (tmp_path / "present.sh").touch(mode=0o755)
    assert missing_programs(command, str(tmp_path), asks_python=True) == missing
