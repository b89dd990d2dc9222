"""Makes commits without touching any branch, index or work tree, and words their messages."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence

from sessionkit.discipline.fingerprints import ABSENT
from sessionkit.discipline.layout import RECORD_COMMIT
from sessionkit.git.config import is_on, settings_matching
from sessionkit.git.process import as_nul_separated, encode, run, run_for_text
from sessionkit.git.repository import Repository
from sessionkit.git.work_tree import store_content

# The keys of two settings: a template for the message of a commit of records, and whether to sign it off.
MESSAGE_SETTING, SIGN_OFF_SETTING = "sessionkit.commitmessage", "sessionkit.signoff"
_FALSE = ("false", "no", "off", "0")
_WHOLE_INDEX = ("-c", "core.splitIndex=false")  # A split one would leave its other half in the repository.


def commit_files(
    repo: Repository,
    parent: str | None,
    files: Mapping[str, str],
    message: str,
    author: tuple[str, str] | None = None,
) -> str:
    """Make a commit that adds these texts, by path, to its parent, and return its id.

    `author` is a name and an email, where it is not the user. The commit is signed if the user's commits are.
    """
    versions = {path: f"100644 {store_content(repo, text.encode())}" for path, text in files.items()}
    return commit_changes(repo, parent, versions, message, author)


def commit_changes(
    repo: Repository,
    parent: str | None,
    versions: Mapping[str, str],
    message: str,
    author: tuple[str, str] | None = None,
) -> str:
    """Do as `commit_files` does, with a version for each path in place of a text."""
    env = authored_by(*author) if author else {}
    return commit_tree(repo, tree_with(repo, parent, versions), [parent] if parent else [], message, env)


def commit_tree(
    repo: Repository, tree: str, parents: Sequence[str], message: str, env: dict[str, str]
) -> str:
    """Make a commit, which is signed if the user's commits are, and return its id."""
    options = [word for parent in parents for word in ("-p", parent)]
    if is_on(repo, "commit.gpgSign"):
        options.append("--gpg-sign")
    return run_for_text(repo, "commit-tree", *options, tree, stdin=encode(f"{message}\n"), env=env)


def commit_versions(repo: Repository, parent: str, versions: Mapping[str, str]) -> str:
    """Make a commit with these versions of some paths, which is for no branch, and return its id."""
    tree = tree_with(repo, parent, versions)
    env = authored_by("sessionkit", "sessionkit")
    return run_for_text(repo, "commit-tree", "-p", parent, "-m", "Try", tree, env=env)


def authored_by(name: str, email: str) -> dict[str, str]:
    """Return the variables that make this person a commit's author and committer."""
    return {
        "GIT_AUTHOR_NAME": name,
        "GIT_AUTHOR_EMAIL": email,
        "GIT_COMMITTER_NAME": name,
        "GIT_COMMITTER_EMAIL": email,
    }


def styled_message(repo: Repository, message: str, branch: str | None = None) -> str:
    """Return the commit message as the user's settings ask for it, for a project with rules about those.

    With the template "ABC-12 {subject}", "chore(sessionkit): claim" becomes "ABC-12 claim". Any further lines
    of the template go after the body, and a sign-off goes last. `branch` is by default the one that is
    checked out.
    """
    settings = dict(settings_matching(repo, r"^sessionkit\.")) | repo.settings
    subject, _, body = message.partition("\n\n")
    if template := settings.get(MESSAGE_SETTING):
        values = {"subject": subject.removeprefix(RECORD_COMMIT), "branch": branch or repo.branch() or ""}
        filled = re.sub("{(subject|branch)}", lambda placeholder: values[placeholder[1]], template)
        subject, _, trailers = filled.partition("\n")
        body = "\n".join(part for part in (body, trailers.strip()) if part)
    if settings.get(SIGN_OFF_SETTING, "false").lower() not in _FALSE:
        body += f"\nSigned-off-by: {_committer(repo)}"
    return f"{subject}\n\n{body}".rstrip()


def _committer(repo: Repository) -> str:
    """Return the user as `Name <email>`."""
    person, bracket, _time = run_for_text(repo, "var", "GIT_COMMITTER_IDENT").rpartition(">")
    return person + bracket


def tree_with(repo: Repository, commit: str | None, versions: Mapping[str, str]) -> str:
    """Write the commit's tree with these versions in place of its own, and return the new tree's id."""
    removed = "0 " + "0" * len(commit or "")  # How `git update-index` is told to take a path out.
    entries = (f"{removed if version == ABSENT else version}\t{path}" for path, version in versions.items())
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
        run(repo, *_WHOLE_INDEX, "read-tree", commit or "--empty", env=env)
        listing = as_nul_separated(entries)
        run(repo, *_WHOLE_INDEX, "update-index", "-z", "--index-info", stdin=listing, env=env)
        return run_for_text(repo, "write-tree", "--missing-ok", env=env)
