"""Git LFS uploads from a pre-push hook, and installs none where that file is taken. So ours stands in."""

import os
import re

from sessionkit.git.config import hooks_folder, path_settings
from sessionkit.git.repository import Repository
from sessionkit.hooks import hook_files, scripts, shared_folder


def is_shut_out(repo: Repository) -> bool:
    store = os.path.join(repo.common_dir, *path_settings(repo, "lfs.storage")[-1:] or ["lfs"], "objects")
    if not os.path.isdir(store) or not os.listdir(store):
        return False
    hook, theirs = hooks_folder(repo) / "pre-push", shared_folder.other_folder(repo)
    is_held = any(map(hook_files.is_ours, (hook, hook.with_name(hook.name + hook_files.LEGACY))))
    earlier = (hook_files.kept_hook(theirs, "pre-push"), *[theirs / "pre-push"] * (theirs != hook.parent))
    return is_held and not any(re.search(r"(?m)^[^#\n]*lfs pre-push", scripts.read(each)) for each in earlier)
