"""A branch's own line of commits, and what each did to the one before it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.layout import POLICY_FILES
from sessionkit.store.git import Repository, decode
from sessionkit.store.trees import RAW_DIFF, edits_by_commit


class Node(NamedTuple):
    """`time` is the committer's, which a merge, a squash and a rebase all renew."""

    id: str
    parents: tuple[str, ...]
    author: str
    committer: str
    time: int
    subject: str


class Step(NamedTuple):
    """`base` is the commit before this one on the line. `brings` are the commits that a merge adds to it."""

    commit: Node
    base: str | None
    brings: tuple[Node, ...]


def trunk_of(repo: Repository, tip: str, branch: str) -> list[Step]:
    """Oldest first. The line follows first parents, except where the branch itself was what got merged.

    After `git pull` or "update branch" and a fast-forward, the branch's earlier life is the second parent.
    """
    nodes = _nodes(repo, tip)
    turned = _back_merges(repo, nodes.values(), branch)
    line: list[tuple[Node, str | None]] = []
    name: str | None = tip
    while name:
        node = nodes[name]
        name = node.parents[node.id in turned] if node.parents else None
        line.append((node, name))
    return [Step(node, base, _take(nodes, node.id)[1:]) for node, base in reversed(line)]


def edits_between(
    repo: Repository, pairs: Sequence[tuple[str | None, str]], *under: str
) -> dict[str, list[Fingerprint]]:
    """For each (base, commit), in one call, how the commit differs from the base. No difference, no entry."""
    lines = "".join(f"{commit} {base}\n" if base else f"{commit}\n" for base, commit in pairs)
    output = repo.run("diff-tree", "--stdin", "--root", *RAW_DIFF, "--", *under, stdin=lines.encode())
    return edits_by_commit(output)


def _nodes(repo: Repository, tip: str) -> dict[str, Node]:
    fields = "--format=%H%x00%P%x00%ae%x00%ce%x00%ct%x00%s"
    listing = decode(repo.run("rev-list", "--encoding=UTF-8", fields, tip, "--"))
    rows = (line.split("\0", 5) for line in listing.split("\n") if "\0" in line)
    return {
        name: Node(name, tuple(parents.split()), author, committer, int(time or 0), subject)
        for name, parents, author, committer, time, subject in rows
    }


def _back_merges(repo: Repository, nodes: Iterable[Node], branch: str) -> set[str]:
    own = re.escape(branch)
    says_so = re.compile(
        rf"Merge (branch '(origin/)?{own}'|remote-tracking branch '(refs/remotes/)?[^'/]+/{own}')"
        rf"(?! into '{own}')"
        rf"|(?i:merged?|sync with) (origin/)?{own}( into |$)"
    )
    merges = [node for node in nodes if len(node.parents) == 2 and says_so.match(node.subject)]
    found = repo.objects(
        f"{each}:{path}" for node in merges for each in node.parents for path in POLICY_FILES
    )
    gated = {name.partition(":")[0] for name in found}
    # A fork that merges its upstream's branch of the same name must not lose its own history that way.
    return {node.id for node in merges if node.parents[1] in gated or node.parents[0] not in gated}


def _take(nodes: dict[str, Node], name: str) -> tuple[Node, ...]:
    """Remove and return a commit and those of its ancestors that are still there."""
    taken, waiting = [], [name]
    while waiting:
        if node := nodes.pop(waiting.pop(), None):
            taken.append(node)
            waiting += node.parents
    return tuple(taken)
