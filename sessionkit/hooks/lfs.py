"""Tells whether sessionkit's push hook has to upload Git LFS objects.

Git LFS uploads from a `pre-push` hook of its own, and installs none where that file is taken. If ours took
it, ours has to do the upload, or a push would send pointers to objects that the remote does not have.
"""

import os
import re

from sessionkit.git.config import hooks_folder, path_settings
from sessionkit.git.repository import Repository
from sessionkit.hooks import frameworks, hook_files, scripts, shared_folder

_CALLS_LFS = r"(?m)^[^#\n]*lfs pre-push"


def needs_our_upload(repo: Repository) -> bool:
    """Return whether the clone has LFS objects, the `pre-push` file is ours, and no earlier hook uploads."""
    if not _has_lfs_objects(repo):
        return False
    hook = hooks_folder(repo) / "pre-push"
    if not scripts.is_ours(hook) and not scripts.is_ours(frameworks.legacy_hook(hook)):
        return False
    users_folder = shared_folder.users_folder(repo)
    earlier_hooks = [hook_files.displaced_hook(users_folder, "pre-push")]
    if users_folder != hook.parent:  # Git looks in our folder, which forwards to the user's.
        earlier_hooks.append(users_folder / "pre-push")
    return not any(re.search(_CALLS_LFS, scripts.read(path)) for path in earlier_hooks)


def _has_lfs_objects(repo: Repository) -> bool:
    storage_settings = path_settings(repo, "lfs.storage")
    storage = storage_settings[-1] if storage_settings else "lfs"
    objects = os.path.join(repo.common_dir, storage, "objects")
    return os.path.isdir(objects) and bool(os.listdir(objects))
