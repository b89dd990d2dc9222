"""The shell scripts that lead from git to sessionkit.

Only the runner names this machine's Python. Everything else calls it if it is there, so is safe to share.
"""

import os
import shlex
import sys
from pathlib import Path

import sessionkit
from sessionkit.discipline.layout import HOME
from sessionkit.git.repository import Repository
from sessionkit.local.files import move_over
from sessionkit.local.sessions import OWN_COMMIT, READ_ONLY_MODES

CLIENT_EVENTS = ("pre-commit", "pre-push")
SERVER_EVENTS = ("pre-receive",)
PROBE = "--probe"
FROM_PATH = "This is the sessionkit on PATH."
FOLDER = "sessionkit-hooks"
RUNNER = f"{FOLDER}/run"
FIND_RUNNER = f'sessionkit_run="$(git rev-parse --git-common-dir)/{RUNNER}"'
MARK = "# Written by `sessionkit install`, and removed by `sessionkit uninstall`."
HAND_ON = """\
# For whatever another tool adds below.
input=$(printf %s "${input%.}")
if [ -n "$input" ]; then exec <<REFS
$input
REFS
fi
"""
KEPT_SUFFIX = ".before-sessionkit"
# The first question of the commit hook, asked before Python starts. Any doubt falls through to it.
_NOTHING_TO_JUDGE = f"""\
  if [ "$*" = pre-commit ]; then
    [ -z "${{{OWN_COMMIT}+set}}" ] || exit 0
    sessions="$(git rev-parse --git-dir)/sessionkit/sessions" reading=
    for mode in {" ".join(READ_ONLY_MODES)}; do
      for mark in "$sessions"/*."$mode"; do [ ! -e "$mark" ] || reading=yes; done
    done
    if [ -z "$reading" ] && git diff-index --cached --quiet HEAD -- {HOME} 2>/dev/null; then exit 0; fi
  fi"""


def events_of(repo: Repository) -> tuple[str, ...]:
    return SERVER_EVENTS if repo.is_bare else CLIENT_EVENTS


def runner_path(repo: Repository) -> Path:
    return Path(repo.common_dir, RUNNER)


def runner() -> str:
    """When sessionkit is gone, a commit goes through and a push does not: the push judges it all again."""
    python, package = launcher_words()[0], Path(sessionkit.__file__).as_posix()
    return f"""\
#!/bin/sh
{MARK}
if [ -x {shlex.quote(python)} ] && [ -f {shlex.quote(package)} ]; then
{_NOTHING_TO_JUDGE}
  exec {launcher()} hook "$@"
elif command -v sessionkit >/dev/null 2>&1; then
  [ "$2" != {PROBE} ] || echo "{FROM_PATH}" >&2
  exec sessionkit hook "$@"
fi
echo "The $1 hook cannot find sessionkit, which was in" {shlex.quote(python)} >&2
echo "Put it back and run 'sessionkit install' in this repository, or turn its hooks off:" >&2
echo '  rm "$(git rev-parse --git-common-dir)/{RUNNER}"' >&2
[ ! -d "$(git rev-parse --git-common-dir)/lfs" ] || echo "Then have Git LFS upload again: git lfs update" >&2
[ "$1" = pre-commit ] || exit 2
"""


def one_line_call(event: str) -> str:
    """The hook's arguments go after it."""
    return f'{FIND_RUNNER}; [ ! -f "$sessionkit_run" ] || sh "$sessionkit_run" {event}'


def hook(event: str, find_earlier: str, to_git_dir: str) -> str:
    """A hook file that runs the hook that was there before, and then ours, each with the whole input."""
    return f"""\
#!/bin/sh
{MARK}
case $0 in */*) here=${{0%/*}} ;; *) here=$(dirname "$0") ;; esac
{find_earlier}
sessionkit_run="$here"/{shlex.quote(f"{to_git_dir}/{RUNNER}")}
input={"$(cat; echo .)" if event != "pre-commit" else ""}
if [ -x "$earlier" ]; then printf %s "${{input%.}}" | "$earlier" "$@" || exit; fi
if [ -f "$sessionkit_run" ]; then printf %s "${{input%.}}" | sh "$sessionkit_run" {event} "$@" || exit; fi
{HAND_ON * (event != "pre-commit")}"""


def read(path: Path) -> str:
    """A hook's text, or nothing when there is no such file. It may be a compiled program."""
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(1 << 20))
    except OSError:
        return ""


def write(path: Path, text: str) -> None:
    """All at once, since git may be running the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(os.fsencode(text))
        draft.chmod(0o755)
        move_over(str(draft), str(path))
    finally:
        draft.unlink(missing_ok=True)


def is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def launcher_words() -> list[str]:
    """It needs no active environment, and nothing in the current folder can stand in for a module."""
    # -P keeps the current folder off sys.path. -E ignores the project's PYTHONPATH and PYTHONHOME.
    # Unlike -I, they leave the user's site-packages, where `pip install --user` puts us.
    return [sys.executable.replace(os.sep, "/"), "-EP", "-m", "sessionkit"]


def launcher() -> str:
    """The same, quoted for a POSIX shell."""
    return shlex.join(launcher_words())
