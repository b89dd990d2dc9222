"""These helpers let a test give the gate's algorithms a few edits to one file, with no streams."""

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.gate.change import Change
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions_at
from sessionkit.store.patches import measured
from tests.team import APP

PATH = "src/app.txt"


def app_with(lines):
    """Return the app's text, in which the lines with these numbers say something else."""
    return "".join(f"{lines.get(number, line)}\n" for number, line in enumerate(APP.splitlines(), 1))


def write(clone, lines, path=PATH):
    """Commit `app_with(lines)` as the file's whole text, and return that commit's edit."""
    clone.commit({path: app_with(lines)})
    return edit_between(clone, "HEAD~", "HEAD", path)


def edit_between(clone, old, new, path=PATH):
    """Return the measured edit to a file from one revision to another, as a claim would hold it."""
    repo = Repository(clone.path)
    versions = (versions_at(repo, revision, [path])[path] for revision in (old, new))
    [edit] = measured(repo, [Fingerprint(path, *versions)])
    return edit


def change_of(clone, base="main"):
    """Return the change from a base to what is checked out."""
    repo = Repository(clone.path)
    return Change(repo, repo.commit(base), repo.commit("HEAD"))
