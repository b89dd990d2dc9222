"""Asks git which files a commit's own `.gitattributes` files mark with an attribute."""

import os
import tempfile
from collections.abc import Collection, Sequence

from sessionkit.discipline.fingerprints import is_regular_file, object_id
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.git.process import as_nul_separated, config_options, nul_separated, run
from sessionkit.git.repository import Repository
from sessionkit.git.trees import versions

# The user's own file of attributes must have no say, and a split index would leave a file in the repository.
_SETTINGS = config_options(f"core.attributesFile={os.devnull}", "core.splitIndex=false")


def marked_with(repo: Repository, commit: str, paths: Collection[str], names: Sequence[str]) -> set[str]:
    """Return the paths for which the commit turns one of these attributes on. The paths need not exist there.

    No git process is started unless a file on the way to one of the paths mentions such an attribute.
    """
    folders = {folder for path in paths for folder in path_and_parents(path)[1:]}
    wanted = [f"{folder}/.gitattributes".lstrip("/") for folder in folders]
    found = versions(repo, commit, *wanted) if wanted else {}
    files = {path: version for path, version in found.items() if is_regular_file(version)}
    texts = repo.objects(map(object_id, files.values())).values()
    if not any(name.encode() in text for text in texts for name in names):
        return set()
    # Before version 2.40, git reads attributes from no commit. So they go into an index of their own.
    with tempfile.TemporaryDirectory() as folder:
        env = {"GIT_INDEX_FILE": os.path.join(folder, "index"), "GIT_ATTR_NOSYSTEM": "1"}
        entries = as_nul_separated(f"{version}\t{path}" for path, version in files.items())
        run(repo, *_SETTINGS, "update-index", "-z", "--index-info", stdin=entries, env=env)
        question = ("check-attr", "--cached", "--stdin", "-z", *names)
        words = nul_separated(run(repo, *_SETTINGS, *question, stdin=as_nul_separated(paths), env=env))
    # Git answers in threes: a path, an attribute and its value.
    return {path for path, value in zip(words[0::3], words[2::3], strict=True) if value in ("set", "true")}
