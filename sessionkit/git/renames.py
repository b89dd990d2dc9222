"""Which removed file git takes for which added one."""

import os
import tempfile
from collections.abc import Mapping

from sessionkit.git.process import decode, encode, nul_separated, run
from sessionkit.git.repository import Repository

_RENAMES = ("-z", "-l0", "--diff-filter=R", "--name-status")


def renames_in(repo: Repository, *commits: str) -> dict[str, str]:
    """Each file's new name, in one commit or between two, as git finds it when it merges."""
    return _pairs(run(repo, "diff-tree", "-r", "-m", "-M", "--no-commit-id", *_RENAMES, *commits))


def renames_among(
    repo: Repository, removed: Mapping[str, str], added: Mapping[str, str], percent: int = 50
) -> dict[str, str]:
    """The same for versions by path, which are at least so alike. Nothing is written to the repository."""
    if not (removed and added):
        return {}
    stores = (os.path.join(repo.common_dir, "objects"), os.environ.get("GIT_OBJECT_DIRECTORY"))
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(objects := os.path.join(folder, "objects"))
        os.mkdir(os.path.join(objects, "info"))
        with open(os.path.join(objects, "info", "alternates"), "wb") as file:
            file.writelines(os.fsencode(os.path.abspath(each)) + b"\n" for each in stores if each)

        def index_of(name: str, files: Mapping[str, str]) -> dict[str, str]:
            env = {"GIT_INDEX_FILE": os.path.join(folder, name), "GIT_OBJECT_DIRECTORY": objects}
            entries = encode("".join(f"{version}\t{path}\0" for path, version in files.items()))
            run(
                repo,
                "-c",
                "core.splitIndex=false",
                "update-index",
                "-z",
                "--index-info",
                stdin=entries,
                env=env,
            )
            return env

        tree = decode(run(repo, "write-tree", "--missing-ok", env=index_of("old", removed))).strip()
        return _pairs(
            run(
                repo,
                "diff-index",
                "--cached",
                f"-M{percent:02}%",
                *_RENAMES,
                tree,
                env=index_of("new", added),
            )
        )


def _pairs(listing: bytes) -> dict[str, str]:
    words = nul_separated(listing)
    return dict(zip(words[1::3], words[2::3], strict=True))
