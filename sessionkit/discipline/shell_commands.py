"""This module tells whether a shell command passes whatever happens, and so is no use as a check.

    pytest || true       cannot fail
    pytest | tail -5     cannot fail, since a pipeline has the status of its last command
    pytest; echo done    cannot fail
    pytest && echo done  can fail

It knows only simple lists and pipelines. It takes anything cleverer to be able to fail.
"""

import re

_ALWAYS_GREEN = r"(/usr)?(/bin/)?(true|:|echo|printf|pwd|sleep|exit 0)( .*)?"
_ONLY_PASSES_TEXT_ON = r"cat|(tee|sort|uniq|wc|head|tail)( -\S+| \d+)*|tee .*"
_QUOTED_OR_COMMENT = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
# With any of these, the last command is not all that decides.
_TOO_CLEVER = (
    r"[(){}`]|<<|(?<![\w./-])(set|trap|exec|eval|source|if|for|while|until|case|exit(?! 0\b))(?![\w./-])"
)


def cannot_fail(command: str) -> bool:
    """Return whether the command is sure to exit with status 0."""
    bare = re.sub(_QUOTED_OR_COMMENT, _blanked, command, flags=re.S)
    if re.search(_TOO_CLEVER, bare):
        return False
    with_lines_joined = re.sub(r"(&&|\|)\s*\n", r"\1", bare)
    statements = [statement for statement in re.split(r"[;\n]", with_lines_joined) if statement.strip()]
    if not statements:
        return True
    first_pipeline = re.split(r"&&|\|\|", statements[-1])[0]
    is_green = _is_always_green(first_pipeline)
    for operator, pipeline in re.findall(r"(&&|\|\|)(.*?)(?=&&|\|\||$)", statements[-1]):
        if operator == "&&":
            is_green = is_green and _is_always_green(pipeline)
        else:
            is_green = is_green or _is_always_green(pipeline)
    return is_green


def _blanked(match: re.Match[str]) -> str:
    """Return a space for a comment or a line continuation, and a plain word for whatever is quoted."""
    return " " if match[0].startswith(("#", "\\\n")) else "_"


def _is_always_green(pipeline: str) -> bool:
    if pipeline.lstrip().startswith("!"):
        return False
    *before, last = (" ".join(command.split()) for command in pipeline.split("|"))
    if re.fullmatch(_ALWAYS_GREEN, last):
        return True
    return bool(before) and re.fullmatch(_ONLY_PASSES_TEXT_ON, last) is not None
