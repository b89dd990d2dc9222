"""A clone's folders, and the one list of what sessionkit keeps in them. Hooks load this on every call."""

import os

from sessionkit.discipline.layout import POLICY_FILES

# Everything in .git/sessionkit, and whether linked work trees share it. Clones outlive releases, so no name
# here may change. docs/architecture.md says what is lost with each.
STATE = {
    "waiting": True,  # Pending ledger lines.
    "agents": True,  # Where each agent context came from, and what its hooks must remember.
    "cache": True,  # What was worked out from git's objects.
    "passed": True,  # How commands ended on some files.
    "logs": True,  # What the agents of `run` printed.
    "sessions": False,  # A mark for each session that is open here.
    "drafts": False,  # Handoffs that were typed and not sealed.
    "templates": False,  # What each draft began as.
    "journal.json": False,  # The commit of records that is under way.
    "repair.json": False,  # The same, for `restore`.
    "last-gate.json": False,  # The newest verdict.
    "lock": False,  # Held by the command that writes.
    "turn": False,  # Held while checkers run.
    "clock": False,  # Written to, for the file system's time.
    "scratch": False,  # Where each temporary checkout is.
    "spare": False,  # The same, for the one that a large repository keeps between runs.
    "run": False,  # Held by `run`.
    "roles": False,  # Where the checkout of each of its read-only roles is.
    "set-aside": False,  # The user's files that a planner's tests replaced.
    "forwarders": False,  # What runs the user's hooks during a commit of records.
}


class Clone:
    """One work tree. `git_dir` is its own, and `common_dir` the one that it shares with any others."""

    def __init__(self, root: str, git_dir: str, common_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir

    def state(self, name: str, *inside: str) -> str:
        return os.path.join(self.common_dir if STATE[name] else self.git_dir, "sessionkit", name, *inside)

    def file(self, path: str) -> str:
        """Where a path, as git and the records spell it, is on this system."""
        return os.path.join(self.root, *system_name(path).split("/"))

    @property
    def has_policy(self) -> bool:
        return any(os.path.isfile(self.file(name)) for name in POLICY_FILES)


def locate(path: str) -> Clone | None:
    """The work tree that holds a path, which need not exist yet. Far quicker than asking git."""
    folder = os.path.realpath(path)
    while not os.path.exists(git_dir := os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    if not os.path.isdir(git_dir):
        git_dir = os.path.join(folder, _first_line(git_dir).removeprefix("gitdir: "))
        if not os.path.isfile(os.path.join(git_dir, "HEAD")):
            return None
    common_dir = os.path.join(git_dir, _first_line(os.path.join(git_dir, "commondir")))
    return Clone(folder, git_dir, os.path.realpath(common_dir))


def system_name(text: str) -> str:
    """Git and the records use UTF-8 in every locale. This is the text that gives the system those bytes."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def git_name(name: str) -> str:
    """The reverse of `system_name`."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline().rstrip(b"\r\n"))
    except FileNotFoundError:
        return ""
