"""The part of a branch's history that an audit reads, loaded in a few calls to git."""

import re
from collections.abc import Iterable
from functools import cached_property

from sessionkit.discipline.errors import SessionkitError
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.frozen import frozen
from sessionkit.discipline.layout import POLICY_FILES, folder_of, is_record
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.stream import Stream
from sessionkit.gate.targets import Branches
from sessionkit.insight.audit.records import Records
from sessionkit.store.commits import Commit, commits_in
from sessionkit.store.git import Repository, decode
from sessionkit.store.people import mailmap_at
from sessionkit.store.policies import PolicyFile, policy_among
from sessionkit.store.trees import applied
from sessionkit.store.trunk import Node, Step, edits_between, trunk_of

_MARGIN = 250  # Commits read beyond each end of a range.


@frozen(eq=False)
class Link:
    """One commit of the branch's line. The policy and the mailmap are those in force just before it."""

    place: int
    commit: Node
    base: str | None
    brings: tuple[Node, ...]
    edits: list[Fingerprint]
    policy_file: PolicyFile | None
    mailmap: dict[str, str]

    @property
    def policy(self) -> Policy | None:
        return self.policy_file.policy if self.policy_file else None

    @cached_property
    def folders(self) -> frozenset[str]:
        return frozenset(folder_of(edit.path) for edit in self.edits if is_record(edit.path))

    @cached_property
    def governed(self) -> frozenset[str]:
        return frozenset(edit.path for edit in self.edits if self.policy and self.policy.governs(edit.path))


class Trail:
    """`links` are oldest first. They reach past the range, so that a landing which it cuts is seen whole."""

    def __init__(self, repo: Repository, span: str | None) -> None:
        self.repo = repo
        self.branch, self.other_branches, self.tip, start, end = _ends(repo, span)
        steps = trunk_of(repo, self.tip, self.branch)
        if all(step.commit.id != end for step in steps):
            self.tip, steps = end, trunk_of(repo, end, self.branch)
        inside = set(decode(repo.run("rev-list", end, *([f"^{start}"] if start else []), "--")).split())
        settings = _settings(repo, steps)
        self.policy_file, self.mailmap = settings[-1]
        first = next((place for place, (policy, _) in enumerate(settings[1:]) if policy), len(steps))
        self._cut_off_at = steps[0].commit.id if first == 0 and _is_cut_off(repo, steps[0].commit) else None
        self.need_history_before(steps[0].commit.id if steps[0].commit.id in inside else None)
        self.has_had_policy = first < len(steps)
        self.before_policy = sum(step.commit.id in inside for step in steps[:first])
        places = [place for place in range(first, len(steps)) if steps[place].commit.id in inside]
        low = max(first, places[0] - _MARGIN) if places else 0
        steps = steps[low : places[-1] + _MARGIN if places else 0]
        edits = edits_between(repo, [(step.base, step.commit.id) for step in steps])
        self.links = [
            Link(place, *step, edits.get(step.commit.id, []), *settings[low + place])
            for place, step in enumerate(steps)
        ]
        self.wanted = range(places[0] - low, places[-1] - low + 1) if places else range(0)
        self.records = Records(repo, steps[0].base if steps else None, [link.edits for link in self.links])

    def need_history_before(self, commit: str | None) -> None:
        """Raises SessionkitError where a shallow clone ends."""
        if commit and commit == self._cut_off_at:
            message = "This clone is shallow, so part of the history is missing. Fetch it:"
            raise SessionkitError(message, "git fetch --unshallow")

    def decided(self, link: Link) -> list[Stream]:
        """The streams that this commit claims, validates or overrides, each as it stood then."""
        return self.records.decided_at(link.place)

    def is_forge_merge(self, link: Link) -> bool:
        """Whether a server made this commit to merge a pull request, so that it was a whole update."""
        subject = link.commit.subject
        if link.brings:
            into = re.escape(self.branch)
            forges = rf"Merge pull request |Merged in |Merged PR \d|Merge branch .* into '{into}'$"
            return re.match(forges, subject) is not None
        is_squash = bool(link.governed and self.decided(link) and re.search(r"\(#\d+\)$", subject))
        return is_squash and link.commit.committer == "noreply@github.com"

    def commits(self, nodes: Iterable[Node]) -> list[Commit]:
        """Oldest first, each with its own edits."""
        return [commit for _, commit in sorted(self._commits[node.id] for node in nodes)]

    @cached_property
    def _commits(self) -> dict[str, tuple[int, Commit]]:
        found = commits_in(self.repo, self.links[0].base, self.links[-1].commit.id)
        return {commit.id: (place, commit) for place, commit in enumerate(found)}


def _ends(repo: Repository, span: str | None) -> tuple[str, list[str], str, str | None, str]:
    """The branch, the other protected ones, its tip, the commit before the range, and the range's last."""
    start, dots, end = (span or "").rpartition("..")
    if start.endswith("."):
        raise SessionkitError(f"{span} has three dots. A range is REV, or FROM..TO with two.")
    branches = Branches(repo)
    policy = branches.policy_file.policy if branches.policy_file else None
    protected = branches.protected(policy) if policy else []
    branch = branches.default if branches.default in protected or not protected else protected[0]
    if end:
        ref = repo.ask("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", end)
        named = re.fullmatch("refs/(?:heads|remotes/[^/]+)/(.+)", ref or "")
        branch = named[1] if named and named[1] in protected else branch
    tip = branches.tip(branch)
    if not end and not tip:
        raise SessionkitError(f"{branch} has no commits in this clone, so nothing has landed on it.")
    last = _commit(repo, end) if end else tip
    assert last
    others = [name for name in protected if name != branch]
    return branch, others, tip or last, _commit(repo, start) if start and dots else None, last


def _commit(repo: Repository, revision: str) -> str:
    found = repo.commit(revision)
    if found is None:
        raise SessionkitError(f"{revision} names no commit in this clone. A range is REV, or FROM..TO.")
    return found


def _settings(repo: Repository, steps: list[Step]) -> list[tuple[PolicyFile | None, dict[str, str]]]:
    """The policy and the mailmap before each step, and then after the last."""
    changes = edits_between(repo, [(step.base, step.commit.id) for step in steps], *POLICY_FILES, ".mailmap")
    settings: list[tuple[PolicyFile | None, dict[str, str]]] = [(None, {})]
    files: dict[str, str] = {}
    for step in steps:
        if step.commit.id in changes:
            files = applied(files, changes[step.commit.id])
            settings.append((policy_among(repo, files), mailmap_at(repo, step.commit.id)))
        else:
            settings.append(settings[-1])
    return settings


def _is_cut_off(repo: Repository, oldest: Node) -> bool:
    """A shallow clone shows its oldest commit without parents, but the object still names them."""
    return b"\nparent " in repo.objects([oldest.id])[oldest.id].partition(b"\n\n")[0]
