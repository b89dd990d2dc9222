"""What the options of a git call ask for."""

from __future__ import annotations

from sessionkit.hosts.agents.calls import Call

# For each subcommand that runs hooks: the letters, and the long options, that take the next word as a value.
_WITH_VALUE = {
    "commit": ("mFCct", ("--message", "--file", "--author", "--date", "--trailer", "--fixup", "--squash")),
    "push": ("o", ("--push-option", "--repo", "--receive-pack", "--exec")),
    "merge": ("mFsX", ("--message", "--file")),
    "pull": ("sX", ()),
    "rebase": ("xsX", ("--exec", "--onto")),
    "am": ("", ()),
}
_WITH_ATTACHED_VALUE = "Su"  # As in `git commit -uno`.


def skips_hooks(call: Call) -> bool:
    if not call.is_git(*_WITH_VALUE):
        return False
    if any(setting.casefold().startswith("core.hookspath=") for setting in call.settings):
        return True
    skips = False
    for option in split(call)[0]:
        # Git accepts any unambiguous abbreviation, and the last word on a matter counts.
        if option in ("--no-verify", "--no-verif", "--no-veri") or (
            option == "-n" and call.is_git("commit", "am")
        ):
            skips = True
        elif option == "--verify":
            skips = False
    return skips


def sends_commits(call: Call) -> bool:
    harmless = {"-n", "--dry-run", "-d", "--delete", "-h", "--help"}
    return call.is_git("push") and harmless.isdisjoint(split(call)[0])


def split(call: Call) -> tuple[list[str], list[str]]:
    """Its options, one by one and without their values; and its other arguments."""
    letters, long_options = _WITH_VALUE[call.args[0]]
    options: list[str] = []
    operands: list[str] = []
    words = iter(call.args[1:])
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            options.append(word.partition("=")[0])
            if word in long_options:
                next(words, None)
        elif word.startswith("-"):
            for place, letter in enumerate(word[1:], start=2):
                options.append(f"-{letter}")
                if letter in letters and place == len(word):
                    next(words, None)
                if letter in letters or (call.is_git("commit") and letter in _WITH_ATTACHED_VALUE):
                    break
        else:
            operands.append(word)
    return options, operands
