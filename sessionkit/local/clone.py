"""Finds a clone's folders, and holds the one list of what sessionkit keeps in them.

Hooks load this on every call, so it imports next to nothing and never starts git.
"""

import os

from sessionkit.discipline.layout import POLICY_FILES

# Everything in .git/sessionkit, and whether linked work trees share it. Clones outlive releases, so no name
# or format here may change. What a comment does not call a loss may be deleted while no command runs.
STATE = {
    "waiting": True,  # Pending ledger lines. Without them, those notes are lost.
    "agents": True,  # Where each agent context came from. Without it, a fork may pass for a fresh one.
    "cache": True,  # What was worked out from git's objects.
    "passed": True,  # How the latest commands and proofs ended, each with the files that it ran on.
    "logs": True,  # What the agents of `run` printed.
    "sessions": False,  # A mark for each session that is open here. Without it, one counts as another's.
    "drafts": False,  # Handoffs and reviews that were typed and not sealed. Without them, that is lost.
    "templates": False,  # What each draft began as, so that an untouched one does not count as typed.
    "journal.json": False,  # The commit of records that is under way, for clearing up after a kill.
    "repair.json": False,  # The same, for `restore`.
    "last-gate.json": False,  # The newest verdict, for the brief. It is never evidence.
    "lock": False,  # Held by the command that writes.
    "turn": False,  # Held while checkers run.
    "clock": False,  # Written to, for the file system's time.
    "scratch": False,  # Where each temporary checkout is, so that one left by a kill can be removed.
    "spare": False,  # Where the checkout is that a large repository keeps between runs.
    "run": False,  # Held by `run`.
    "roles": False,  # Where the checkout of each role of `run` is. Without it, a killed role's work is lost.
    "lent": False,  # That this clone is itself such a checkout.
    "forwarders": False,  # What runs the user's hooks during a commit of records.
}


class Clone:
    """One work tree. `git_dir` is its own, and `common_dir` the one that it shares with any others."""

    def __init__(self, root: str, git_dir: str, common_dir: str) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir

    def state(self, name: str, *inside: str) -> str:
        """Return the path of one of the things in `STATE`, or of something inside it. It need not exist."""
        is_shared = STATE[name]
        return os.path.join(self.common_dir if is_shared else self.git_dir, "sessionkit", name, *inside)

    def file(self, path: str) -> str:
        """Return where a path, as git and the records spell it, is on this system."""
        return os.path.join(self.root, *system_name(path).split("/"))

    @property
    def has_policy(self) -> bool:
        """Whether the work tree has a policy file, committed or not."""
        return any(os.path.isfile(self.file(name)) for name in POLICY_FILES)


def locate(path: str) -> Clone | None:
    """Return the work tree that holds a path, which need not exist yet, or None if none does.

    This is far quicker than asking git.
    """
    root = os.path.realpath(path)
    while not os.path.exists(os.path.join(root, ".git")):
        parent = os.path.dirname(root)
        if parent == root:
            return None
        root = parent
    git_dir = os.path.join(root, ".git")
    if not os.path.isdir(git_dir):
        # In a linked work tree or a submodule, it is a file that names the folder.
        git_dir = os.path.join(root, _first_line(git_dir).removeprefix("gitdir: "))
        if not os.path.isfile(os.path.join(git_dir, "HEAD")):
            return None
    way_to_common_dir = _first_line(os.path.join(git_dir, "commondir"))  # Empty but in a linked work tree.
    return Clone(root, git_dir, os.path.realpath(os.path.join(git_dir, way_to_common_dir)))


def system_name(text: str) -> str:
    """Return the name to give the system for one from git or a record, which are UTF-8 in every locale."""
    return os.fsdecode(text.encode("utf-8", "surrogateescape"))


def git_name(name: str) -> str:
    """Return a name from the system as git and the records spell it. This is the reverse of `system_name`."""
    return os.fsencode(name).decode("utf-8", "surrogateescape")


def _first_line(path: str) -> str:
    """Return the file's first line, or "" if there is no such file."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline().rstrip(b"\r\n"))
    except FileNotFoundError:
        return ""
