"""lefthook writes its hook files again whenever it likes, so our call goes into its per-clone settings."""

import os
import re
from fnmatch import fnmatch
from glob import glob
from pathlib import Path

from sessionkit.discipline.cures import Cure
from sessionkit.discipline.errors import SessionkitError
from sessionkit.git.repository import Repository
from sessionkit.hooks import scripts
from sessionkit.local import text_files
from sessionkit.local.text_files import TextFile
from sessionkit.store.documents import plain_data

_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_SUFFIXES = (".yml", ".yaml", ".toml", ".json", ".jsonc")
_EXCLUDE = "lefthook"


def wrote(hook: Path) -> bool:
    return "call_lefthook" in scripts.read(hook)


def settings(repo: Repository) -> str:
    """The text of the shared and the local settings."""
    return "\n".join(
        scripts.read(Path(repo.root, name)) for name in _names(repo, "") + _names(repo, "-local")
    )


def claims(repo: Repository, event: str) -> bool:
    """Whether lefthook will take this hook's file, if it has not yet."""
    return _names_event(settings(repo), event)


def skipping(repo: Repository, event: str) -> str | None:
    """The key that can keep lefthook from running our command."""
    files = [Path(repo.root, name) for name in _names(repo, "") + _names(repo, "-local")]
    for file in files:
        parsed = _parsed(file)
        extended = parsed.get("extends") if isinstance(parsed, dict) else None
        for pattern in extended if isinstance(extended, list) else ():
            found = (Path(repo.root, each) for each in glob(str(pattern), root_dir=repo.root))
            files += [each for each in found if each not in files]
        hook = _under(parsed, event)
        jobs = hook.get("jobs")
        own = [_under(_under(hook, "commands"), "sessionkit")]
        own += [each for each in jobs if _is_ours(each)] if isinstance(jobs, list) else []
        if key := next((key for each in (hook, *own) for key in ("skip", "only") if each.get(key)), None):
            return key
        if "sessionkit" in str(hook.get("exclude_tags")):
            return "exclude_tags"
        excluded, own_name = hook.get("exclude"), _local_file(repo).name
        if any(
            fnmatch(own_name, str(each)) for each in (excluded if isinstance(excluded, list) else [excluded])
        ):
            return "exclude"
    return None


def add(repo: Repository, event: str) -> str:
    """Returns the file's name."""
    file = _local_file(repo)
    if text_files.has_block(file.text, event):
        return file.name
    entry = _entry(event, file.name)
    if not file.name.endswith((".yml", ".yaml")) or _names_event(file.text, event):
        raise SessionkitError(
            f"{file.name} has settings of its own for this hook, so it was left as it is. "
            f"Merge this into it:\n\n{entry}\nThen:",
            Cure("sessionkit install"),
        )
    file.text = text_files.ended(file.text, file.newline) + text_files.block(event, entry, file.newline)
    file.save()
    exclude = TextFile(repo.common_dir, "info/exclude")
    if not text_files.has_block(exclude.text, _EXCLUDE):
        exclude.text = text_files.ended(exclude.text, "\n") + text_files.block(_EXCLUDE, f"/{file.name}\n")
        exclude.save()
    return file.name


def remove(repo: Repository, event: str) -> bool:
    file = _local_file(repo)
    file.text = text_files.without_block(file.text, event)
    was_there = file.save()
    if was_there and text_files.BEGIN not in file.text:
        exclude = TextFile(repo.common_dir, "info/exclude")
        exclude.text = text_files.without_block(exclude.text, _EXCLUDE)
        exclude.save()
    return was_there


def _names(repo: Repository, kind: str) -> list[str]:
    names = (f"{stem}{kind}{suffix}" for stem in _STEMS for suffix in _SUFFIXES)
    return [name for name in names if os.path.exists(os.path.join(repo.root, name))]


def _local_file(repo: Repository) -> TextFile:
    stems = [os.path.splitext(name)[0] for name in _names(repo, "")] or _STEMS
    return TextFile(repo.root, (_names(repo, "-local") or [f"{stems[0]}-local.yml"])[0])


def _names_event(text: str, event: str) -> bool:
    return bool(re.search(rf"(?m)^[\s\[\"']*{event}[\"']?\s*[:.\]]", text))


def _parsed(file: Path) -> object:
    """Nothing, for a file that lefthook could not read either."""
    text = scripts.read(file)
    if not re.search("skip|only|exclude|extends", text):
        return None
    try:
        return plain_data(text, is_toml=file.suffix == ".toml")
    except ValueError:
        return None


def _under(value: object, key: str) -> dict[str, object]:
    found = value.get(key) if isinstance(value, dict) else None
    return found if isinstance(found, dict) else {}


def _is_ours(job: object) -> bool:
    return isinstance(job, dict) and "sessionkit" in str(job.get("run"))


def _entry(event: str, own_name: str) -> str:
    lines = [f"{event}:", "  commands:", "    sessionkit:", "      run: |-"]
    if event == "pre-push":
        lines += [
            f"        {scripts.one_line_call(event)} '{{1}}' # {{files}}",
            "      # lefthook skips a command with no files, as for a tag or a rewind.",
            f"      files: echo {own_name}",
            "      use_stdin: true",
        ]
    else:
        lines += [f"        {scripts.one_line_call(event)}"]
    return "\n".join([*lines, ""])
