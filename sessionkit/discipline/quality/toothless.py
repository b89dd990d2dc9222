"""Shell commands that cannot fail. In doubt, a command can."""

import re

_ALWAYS_GREEN = r"(/usr)?(/bin/)?(true|:|echo|printf|pwd|sleep|exit 0)( .*)?"
_ONLY_PASSES_ON = r"cat|(tee|sort|uniq|wc|head|tail)( -\S+| \d+)*|tee .*"
_QUOTED_OR_COMMENT = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
# With any of these, the last command is not all that decides.
_BEYOND_US = (
    r"[(){}`]|<<|(?<![\w./-])(set|trap|exec|eval|source|if|for|while|until|case|exit(?! 0\b))(?![\w./-])"
)


def cannot_fail(command: str) -> bool:
    bare = re.sub(_QUOTED_OR_COMMENT, _blank, command, flags=re.S)
    if re.search(_BEYOND_US, bare):
        return False
    lists = [each for each in re.split(r"[;\n]", re.sub(r"(&&|\|)\s*\n", r"\1", bare)) if each.strip()]
    if not lists:
        return True
    first, *rest = re.split(r"(&&|\|\|)", lists[-1])
    is_green = _is_green(first)
    for operator, pipeline in zip(rest[::2], rest[1::2], strict=True):
        is_green = (
            (is_green and _is_green(pipeline)) if operator == "&&" else (is_green or _is_green(pipeline))
        )
    return is_green


def _blank(found: re.Match[str]) -> str:
    return " " if found[0].startswith(("#", "\\\n")) else "_"


def _is_green(pipeline: str) -> bool:
    *before, last = (" ".join(each.split()) for each in pipeline.split("|"))
    if pipeline.lstrip().startswith("!"):
        return False
    return bool(re.fullmatch(_ALWAYS_GREEN, last) or (before and re.fullmatch(_ONLY_PASSES_ON, last)))
