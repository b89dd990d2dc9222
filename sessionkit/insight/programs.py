"""What this machine can really run."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable

_BUILT_IN = re.compile(
    r":|\[\[?|\]\]|\}|test|echo|printf|true|false|exit|set|unset|read|wait|trap|umask|type|pwd|shift|return|"
    r"fi|done|break|continue|local|ulimit|kill|command|for"
)
_LEADS_IN = re.compile(r"!|\{|if|then|else|elif|while|until|do|time|exec|env|\w+=.*", re.S)
# After one of these, only running the line would tell where programs are found.
_UNKNOWABLE = re.compile(r"cd|pushd|\.|source|eval|export|case|function|alias|PATH=.*")


def missing_programs(commands: Iterable[str], root: str) -> list[str]:
    """The programs that these shell lines would start and not find. A line too clever to read names none."""
    named = dict.fromkeys(program for command in commands for program in _programs(command))
    return [program for program in named if not is_installed(program, root)]


def is_installed(program: str, root: str) -> bool:
    return shutil.which(os.path.join(root, program) if "/" in program else program) is not None


def _programs(command: str) -> list[str]:
    if "<<" in command or "()" in command:
        return []
    reader = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=";&|\n")
    reader.whitespace, reader.whitespace_split, reader.commenters = " \t\r", True, ""
    try:
        words = list(reader)
    except ValueError:
        return []
    programs: list[str] = []
    is_first, previous = True, ""
    for word in words:
        if word and not word.strip(";&|\n"):
            is_first = is_first or not previous.endswith((">", "<"))  # The & of 2>&1 starts no command.
        elif is_first:
            word = word.strip("()")
            if _UNKNOWABLE.fullmatch(word) or word.startswith("#") or re.search(r"\$\(|`", word):
                break
            is_first = not word or bool(_LEADS_IN.fullmatch(word))
            # A later command may run a file that an earlier one makes.
            is_made = "/" in word and bool(programs)
            if re.fullmatch(r"[\w./][\w./+-]*", word) and not (
                is_first or is_made or _BUILT_IN.fullmatch(word)
            ):
                programs.append(word)
        previous = word
    return programs
