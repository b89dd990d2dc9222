import os
import random
import shlex
import shutil
import subprocess

import pytest

from sessionkit.agents.calls import calls_in, options_and_operands, sends_commits, skips_hooks
from sessionkit.agents.shell import parse
from sessionkit.local.agents import UNKNOWN_TO_HOOK

RANDOM_LINES = int(os.environ.get("SESSIONKIT_TEST_SHELL_LINES", "60"))


def pushes(line):
    return [call.cwd for call in calls_in(line, "/repo") if sends_commits(call)]


def test_a_line_gives_its_commands_in_the_order_that_they_would_start():
    date, commit, cd, make = parse('git commit -m "at $(date)" && (cd docs; make) > log')
    assert date.words == ["date"]
    assert commit.words == ["git", "commit", "-m", f"at {UNKNOWN_TO_HOOK}"]
    assert (cd.words, make.words) == (["cd", "docs"], ["make"])
    assert commit.subshell == () and cd.subshell == make.subshell != date.subshell


def test_a_call_is_found_behind_whatever_only_runs_it():
    (call,) = calls_in("cd src && env A=1 bash -c 'git -C .. commit -am text file'", "/repo")
    assert (call.program, call.args, call.cwd) == ("git", ["commit", "-am", "text", "file"], "/repo")
    assert options_and_operands(call) == (["-a", "-m"], ["file"])


@pytest.mark.parametrize(
    "line",
    [
        "git push",
        "a && git push",
        "a || git push; b",
        "a\ngit push 2>&1 | tail -3",
        "/usr/bin/git --no-pager -c a=b push -u origin HEAD",
        "g'it' pu\\sh",
        "git \\\n  push",
        "A=1 env -u B C=2 timeout 30 nice -n 5 git push",
        "if a; then git push; fi",
        "for remote in a b; do git push $remote; done",
        "case $x in a|b) git push;; esac",
        "{ git push; } > log",
        'echo "$(git push)"',
        "echo `git push`",
        "bash -euo pipefail -c 'git push'",
        "bash -lc 'a; git push'",
        "eval 'git push'",
        "sh <<'END'\ngit push\nEND",
        "cat <<END\n$(git push)\nEND",
        "git commit -m \"$(cat <<'END'\nDon't (ever\nEND\n)\" && git push",
        "echo $((1 << 2))\ngit push",
        "echo a#b; git push",
        "git push -o -n",
    ],
)
def test_a_push_is_seen(line):
    assert pushes(line) == ["/repo"]


@pytest.mark.parametrize(
    "line",
    [
        'echo "git push"',
        "echo git push",
        "echo '$(git push)' \"\\$(git push)\"",
        "a # then; git push",
        "git commit -m 'a && git push'",
        "git stash push",
        "git -C push status",
        "cat <<END > notes\ngit push\nEND",
        "cat <<'END'\n$(git push)\nEND",
        "bash script.sh <<< 'git push'",
        "words=(git push)",
        "command -v git push",
        "echo > git push",
        "git push --dry-run",
        "git push origin --delete old",
        "git push --help",
    ],
)
def test_what_only_looks_like_a_push_is_not(line):
    assert pushes(line) == []


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("git -C x push", "/repo/x"),
        ("cd ../other && git -C 'a b' push", "/other/a b"),
        ("(cd x; make); git push", "/repo"),
        ("(cd x; git push)", "/repo/x"),
        ("cd x; bash -c 'git push'", "/repo/x"),
        ("git --git-dir=/other/.git push", "/other"),
        ("cd $THERE; git push", None),
    ],
)
def test_a_push_is_placed_in_its_folder(line, folder):
    assert pushes(line) == [folder]


@pytest.mark.parametrize(
    ("line", "skips"),
    [
        ("git push --no-verify", True),
        ("git push --no-verif", True),
        ("git commit -anm text", True),
        ("git merge --no-verify topic", True),
        ("git -c core.hooksPath=/dev/null commit", True),
        ("git push --no-verify --verify", False),
        ("git push -n", False),
        ("git commit -m --no-verify", False),
        ("git commit -mnothing -uno", False),
        ("git commit -- -n", False),
        ("git merge --no-verify-signatures -n topic", False),
        ("git log -n 3 --grep --no-verify", False),
        ("cargo publish --no-verify", False),
    ],
)
def test_skipping_hooks_is_told_from_its_lookalikes(line, skips):
    assert any(map(skips_hooks, calls_in(line, "/repo"))) is skips


@pytest.mark.parametrize(
    "start",
    ["sessionkit", "git sessionkit", "git-sessionkit", "python3 -m sessionkit", "uv run -q sessionkit"],
)
def test_every_spelling_of_sessionkit_is_one_program(start):
    (call,) = calls_in(f"{start} note 'a b'", "/repo")
    assert (call.program, call.args) == ("sessionkit", ["note", "a b"])


TEXTS = [
    "push",
    "a b",
    "",
    "it's",
    '"',
    "$(probe no)",
    "`",
    "; probe no",
    "#",
    "\\",
    "é",
    "(",
    ")",
    "<<E",
    "\n",
]
SHAPES = [
    "{0} && {1}",
    "{0}; {1}",
    "{0}\n{1}",
    "{{ {0}; }} | {{ cat; {1}; }}",
    "( {0} ) 2>&1; {1}",
    "if {0}; then {1}; fi",
    "for x in 1; do {0}; done; {1}",
    "case x in y) ;; (x|z) {0};; esac; {1}",
    ': "a $( {0} ) b" && {1}',
    "{0} # it's; probe no\n{1}",
    ": <<'END' && {{ :; }}\nit's $(probe no\nEND\n{0}; {1}",
    "cat <( {0} ) >/dev/null; {1}",
    ": $((1 << 2)) ${{x:-a;b}}; {0}; {1}",
]


def spelled(text, rng):
    double = '"' + "".join("\\" + char if char in '"$`\\' else char for char in text) + '"'
    escaped = "".join("'\n'" if char == "\n" else "\\" + char for char in text) or "''"
    return rng.choice([shlex.quote(text), double, escaped])


def script(rng, depth):
    """A line in which every command runs exactly once."""
    if depth and rng.random() < 0.15:
        return f"{rng.choice(['bash -c', 'eval'])} {spelled(script(rng, depth - 1), rng)}"
    if depth:
        return rng.choice(SHAPES).format(script(rng, depth - 1), script(rng, rng.randrange(depth)))
    words = ["".join(spelled(rng.choice(TEXTS), rng) for _ in range(rng.randint(1, 2))) for _ in range(2)]
    start = rng.choice(["probe", "A=1 probe", "env B='x y' probe", "2>&1 probe", "'pro'be", "command probe"])
    return rng.choice([" ", " \\\n "]).join([start, *words])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="bash is the oracle")
def test_the_parser_finds_exactly_what_bash_runs(tmp_path, monkeypatch):
    probe, log = tmp_path / "probe", tmp_path / "log"
    probe.write_text(f'#!/bin/sh\nprintf \'%s\\037%s\\036\' "$1" "$2" >> {shlex.quote(str(log))}\n')
    probe.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    rng = random.Random(7)
    for _ in range(RANDOM_LINES):
        line = script(rng, 3)
        log.write_text("")
        subprocess.run(["bash", "-c", line], check=True, cwd=tmp_path, stdin=subprocess.DEVNULL)
        ran = [entry.split("\x1f") for entry in log.read_text().split("\x1e")[:-1]]
        assert [call.args for call in calls_in(line, "/") if call.program == "probe"] == ran, line


def test_any_text_parses_and_a_push_before_it_is_never_lost():
    pieces = [
        *"'\"\\`$(){}<>|&;#\n *=\0",
        "<<",
        "case ",
        " in ",
        "esac",
        "git",
        "bash -c ",
        "eval ",
        "cd ~",
        "E",
    ]
    rng = random.Random(7)
    noise = ["".join(rng.choices(pieces, k=rng.randrange(40))) for _ in range(3000)]
    for text in [*noise, "$(" * 5000, '"$(' * 5000, "(" * 5000, "eval " * 5000, "cat <<E\n$(" * 500]:
        assert pushes("git push\n" + text)[0] == "/repo", text
