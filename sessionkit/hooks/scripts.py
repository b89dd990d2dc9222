"""The shell scripts that lead from git to sessionkit: their text, and reading and writing such files.

    git -> a hook file, or a hook manager -> the runner -> python -m sessionkit hook EVENT

The *runner* is .git/sessionkit-hooks/run, and is the only script that names this machine's Python.
Every other script calls the runner only if it exists, and so is safe to commit or share.

Installed scripts outlive the release that wrote them, and are recognised by their text: by `MARK`, by
`calls_runner`, and by `uninstall` comparing a whole hook file with `hook_script`. So that text must
not change.
"""

import os
import re
import shlex
import sys
from pathlib import Path

from sessionkit import version
from sessionkit.discipline.layout import HOME
from sessionkit.git.repository import Repository
from sessionkit.local.files import move_over
from sessionkit.local.sessions import OWN_COMMIT, READ_ONLY_MODES

CLIENT_EVENTS = ("pre-commit", "pre-push")
SERVER_EVENTS = ("pre-receive",)
EXECUTABLE_MODE = 0o755
MARK = "# Written by `sessionkit install`, and removed by `sessionkit uninstall`."

# `doctor` gives the runner this flag to see whether a hook could start. The runner prints the notice if it
# had to fall back on PATH.
PROBE_FLAG = "--probe"
FROM_PATH_NOTICE = "This is the sessionkit on PATH."

FOLDER = "sessionkit-hooks"  # In the git directory.
_RUNNER = f"{FOLDER}/run"
FIND_RUNNER = f'sessionkit_run="$(git rev-parse --git-common-dir)/{_RUNNER}"'

# The end of a hook file that has read the pushed refs. It makes them the standard input again.
RESTORE_INPUT = """\
# For whatever another tool adds below.
input=$(printf %s "${input%.}")
if [ -n "$input" ]; then exec <<REFS
$input
REFS
fi
"""

# Most commits stage nothing in .sessionkit and have no read-only session open, so the runner passes them
# without starting Python. In any doubt it goes on to Python, where cli/hook.py asks the same again.
_PASS_PLAIN_COMMIT = f"""\
  if [ "$*" = pre-commit ]; then
    [ -z "${{{OWN_COMMIT}+set}}" ] || exit 0
    sessions="$(git rev-parse --git-dir)/sessionkit/sessions" reading=
    for mode in {" ".join(READ_ONLY_MODES)}; do
      for mark in "$sessions"/*."$mode"; do [ ! -e "$mark" ] || reading=yes; done
    done
    if [ -z "$reading" ] && git diff-index --cached --quiet HEAD -- {HOME} 2>/dev/null; then exit 0; fi
  fi"""

_MOST_BYTES_READ = 1024 * 1024  # A hook may be a large compiled program.


def events_of(repo: Repository) -> tuple[str, ...]:
    """Return the events that get a hook in this repository: the server's if it is bare, or else a clone's."""
    return SERVER_EVENTS if repo.is_bare else CLIENT_EVENTS


def runner_path(repo: Repository) -> Path:
    """Return the runner's path, which linked work trees share. The file exists only after `install`."""
    return Path(repo.common_dir, _RUNNER)


def runner_script() -> str:
    """Return the text of the runner, which starts this copy of sessionkit, or else the one on PATH.

    If both are gone it lets a commit through and refuses a push, since a push judges everything again.
    """
    command = python_command()
    python = shlex.quote(command[0])
    package = shlex.quote(Path(version.__file__).with_name("__init__.py").as_posix())
    return f"""\
#!/bin/sh
{MARK}
if [ -x {python} ] && [ -f {package} ]; then
{_PASS_PLAIN_COMMIT}
  exec {shlex.join(command)} hook "$@"
elif command -v sessionkit >/dev/null 2>&1; then
  [ "$2" != {PROBE_FLAG} ] || echo "{FROM_PATH_NOTICE}" >&2
  exec sessionkit hook "$@"
fi
echo "The $1 hook cannot find sessionkit, which was in" {python} >&2
echo "Put it back and run 'sessionkit install' in this repository, or turn its hooks off:" >&2
echo '  rm "$(git rev-parse --git-common-dir)/{_RUNNER}"' >&2
[ ! -d "$(git rev-parse --git-common-dir)/lfs" ] || echo "Then have Git LFS upload again: git lfs update" >&2
[ "$1" = pre-commit ] || exit 2
"""


def python_command() -> list[str]:
    """Return the words that start this copy of sessionkit, with no active environment and in any folder."""
    # -P keeps the current folder off sys.path. -E ignores the project's PYTHONPATH and PYTHONHOME.
    # Unlike -I, they leave the user's site-packages, where `pip install --user` puts us.
    return [sys.executable.replace(os.sep, "/"), "-EP", "-m", "sessionkit"]


def hook_script(event: str, find_earlier: str, to_git_dir: str) -> str:
    """Return the text of a hook file that runs the user's earlier hook and then ours, on the same input.

    `find_earlier` is shell code that sets `$earlier` to that hook's path. It may use `$here`, which is the
    hook file's folder. `to_git_dir` is the relative path from that folder to the git directory.
    """
    if event == "pre-commit":  # Git gives it no input.
        read_input, restore_input = "", ""
    else:  # The dot keeps the shell from dropping the last newline.
        read_input, restore_input = "$(cat; echo .)", RESTORE_INPUT
    return f"""\
#!/bin/sh
{MARK}
case $0 in */*) here=${{0%/*}} ;; *) here=$(dirname "$0") ;; esac
{find_earlier}
sessionkit_run="$here"/{shlex.quote(f"{to_git_dir}/{_RUNNER}")}
input={read_input}
if [ -x "$earlier" ]; then printf %s "${{input%.}}" | "$earlier" "$@" || exit; fi
if [ -f "$sessionkit_run" ]; then printf %s "${{input%.}}" | sh "$sessionkit_run" {event} "$@" || exit; fi
{restore_input}"""


def one_line_call(event: str) -> str:
    """Return one line of shell that calls the runner if it exists. The hook's arguments may be appended."""
    return f'{FIND_RUNNER}; [ ! -f "$sessionkit_run" ] || sh "$sessionkit_run" {event}'


def calls_runner(text: str, event: str) -> bool:
    """Return whether a script, or a hook manager's settings, holds our call to the runner for the event."""
    # In JSON or TOML the quote has a backslash before it.
    return _RUNNER in text and bool(re.search(rf'sessionkit_run\\?" {event}\b', text))


def without_comments(text: str) -> str:
    """Return a script or settings file, less the lines that are only a `#` comment."""
    return re.sub(r"(?m)^\s*#.*", "", text)


def is_ours(path: Path) -> bool:
    """Return whether `install` wrote this file, whatever has been added to it since."""
    return MARK in read(path)


def is_executable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def read(path: Path) -> str:
    """Return the text of a script or settings file, up to 1 MiB of it, or "" if it cannot be read."""
    try:
        with path.open("rb") as file:
            return os.fsdecode(file.read(_MOST_BYTES_READ))
    except OSError:
        return ""


def write(path: Path, text: str) -> None:
    """Write an executable script. The old file is replaced in one step, since git may be running it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(os.fsencode(text))
        temporary.chmod(EXECUTABLE_MODE)
        move_over(str(temporary), str(path))
    finally:
        temporary.unlink(missing_ok=True)
