"""The user's own environment, which git and hook managers add to before they run a hook."""

import os
import sys

# What `git rev-parse --local-env-vars` lists, and what git adds for hooks. With GIT_DIR left in,
# a test's `git init` in some other folder would make the real repository bare.
_FROM_GIT = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX", "EXEC_PATH"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "SHALLOW_FILE"),
        *("GRAFT_FILE", "NO_REPLACE_OBJECTS", "REPLACE_REF_BASE", "INTERNAL_SUPER_PREFIX"),
        *("CONFIG", "CONFIG_COUNT", "CONFIG_PARAMETERS", "EDITOR", "REFLOG_ACTION"),
        *("AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
    )
)
_FROM_PRE_COMMIT = frozenset(
    f"PRE_COMMIT{suffix}"
    for suffix in (
        *("", "_FROM_REF", "_TO_REF", "_ORIGIN", "_SOURCE", "_RUNNING_LEGACY"),
        *("_LOCAL_BRANCH", "_REMOTE_BRANCH", "_REMOTE_NAME", "_REMOTE_URL"),
    )
)
_HOOK_VENV_MARKS = (".install_state_v2", ".prek-hook.json")
TOKEN = "SESSIONKIT_TOKEN"  # A forge's. No checker is given it.


def users_environment() -> dict[str, str]:
    """This process's environment, without what git and a hook manager added to it."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _FROM_GIT | _FROM_PRE_COMMIT | {TOKEN}
    }
    added = [os.environ.get("GIT_EXEC_PATH")]
    if is_in_hook_managers_venv():
        env.pop("VIRTUAL_ENV", None)
        added += [os.path.join(sys.prefix, folder) for folder in ("bin", "Scripts")]
    if "PATH" in env:
        dropped = {os.path.realpath(folder) for folder in added if folder}
        kept = (entry for entry in env["PATH"].split(os.pathsep) if os.path.realpath(entry) not in dropped)
        env["PATH"] = os.pathsep.join(kept)
    return env


def is_in_hook_managers_venv() -> bool:
    """Whether pre-commit or prek made the environment that sessionkit is running from."""
    return any(os.path.exists(os.path.join(sys.prefix, mark)) for mark in _HOOK_VENV_MARKS)


def settings_added(*settings: tuple[str, str]) -> dict[str, str]:
    """The variables that give git these, after any that the environment gives it already."""
    first, added = int(os.environ.get("GIT_CONFIG_COUNT") or 0), dict[str, str]()
    for number, (key, value) in enumerate(settings, first):
        added |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return added | {"GIT_CONFIG_COUNT": str(first + len(settings))}
