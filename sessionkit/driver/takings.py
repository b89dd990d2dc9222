"""This module takes back from a role's checkout what that role was started to produce, and nothing else.

    from                    it takes
    any role                the records of its own sessions, if the rules accept them on the user's branch
    a planner               the tests that its plan pins
    a builder, a resolver   the commits that build on where it began, less any records and lent files in them

What a builder or a planner leaves unfinished is kept under a ref, and its next try begins with that.
"""

import contextlib
import os
from collections.abc import Iterable

from sessionkit.checks.ignored import is_in_a_cache
from sessionkit.discipline.errors import GitError, Refused, SessionkitError
from sessionkit.discipline.fingerprints import ABSENT, file_mode, object_id
from sessionkit.discipline.handoffs import Contract, Plan
from sessionkit.discipline.layout import is_record
from sessionkit.discipline.ledger import ASIDE, Ending, Joining, Line, Note, Opening, Seal, Turn, Widening
from sessionkit.discipline.modes import MODES
from sessionkit.discipline.patterns import path_and_parents
from sessionkit.discipline.stream import Session, Stream
from sessionkit.discipline.wording import some_of
from sessionkit.driver.branch import RunBranch
from sessionkit.driver.checkouts import Checkout, Loan
from sessionkit.git.commits import commit_changes, commit_versions, styled_message
from sessionkit.git.history import commit_ids, commits_in
from sessionkit.git.refs import HEADS, move_ref
from sessionkit.git.remotes import merge_base
from sessionkit.git.transfers import copy_commits, edits_in_folder, without_paths
from sessionkit.git.trees import versions_at
from sessionkit.git.work_tree import store_content, work_tree_of
from sessionkit.work.changeset import Changeset
from sessionkit.work.handoffs import commit_subject_for
from sessionkit.work.visits import Visit
from sessionkit.work.workspace import Workspace

_LINES_OF_A_ROLE = (Opening, Joining, Note, Seal, Ending, Widening, Turn)  # So no override, for one.
_MOST_PATHS_NAMED = 3


class Taking:
    """The return of one checkout. Call `take_back` once."""

    def __init__(self, branch: RunBranch, checkout: Checkout, loan: Loan) -> None:
        self.dropped: list[str] = []  # A sentence on each thing that was not taken.
        self.has_edited = False  # Whether it got further than its last try, with commits or without.
        self._branch, self._checkout, self._loan = branch, checkout, loan
        self._home, self._its_repo = branch.repo, checkout.repository()
        self._is_on_its_base = True

    def take_back(self) -> None:
        """Add the role's work to the commits that wait for the user's branch. A second time adds nothing."""
        loan = self._loan
        session = self._visit().stream.session(loan.session)
        if session and session.has_an_outcome:
            return
        head = self._branch.tip
        if not MODES[loan.mode].read_only:
            head = self._take_commits() or head
        visit = self._with_its_records(self._visit(head))
        if loan.mode == "planning":
            has_a_plan = any(session.handoff for session in self._own_sessions(visit.stream))
            self._keep_unfinished(None if has_a_plan else loan.base)
        self._branch.advance(visit)

    # Its files.

    def _take_commits(self) -> str | None:
        """Return the last of the commits to take, or None if the branch has them all."""
        home, base = self._home, self._loan.base
        at_head, on_branch = self._copied("HEAD"), self._copied(HEADS + self._loan.branch)
        self._keep_unfinished(self._start_of_its_edits(at_head))
        head = next((tip for tip in (at_head, on_branch) if tip and home.is_ancestor(base, tip)), None)
        if head is None:
            self._is_on_its_base = False
            self.dropped.append(
                "It rewrote or removed commits that were there before it began, so its own commits and its "
                "handoff were dropped. Its edits are kept, uncommitted. Only ever add commits."
            )
            return None
        landed = set(commit_ids(home, [self._visit().base], [base]))  # It may have merged the target in.
        commits = [commit for commit in commits_in(home, base, head) if commit.id not in landed]
        edits = [edit for commit in commits for edit in commit.edits]
        lent = self._lent_among(edit.path for edit in edits if edit.old == ABSENT)
        if lent:
            self.dropped.append(f"{some_of(sorted(lent), _MOST_PATHS_NAMED)} must stay ignored by git.")
        if commits:
            head = without_paths(
                home, base, commits, lent | {edit.path for edit in edits if is_record(edit.path)}
            )
        if home.is_ancestor(head, self._branch.tip):
            return None
        self.has_edited = True
        return head

    def _copied(self, revision: str) -> str | None:
        """Return the commit that the revision names in the checkout, now that the user's clone has it too."""
        with contextlib.suppress(GitError):
            if self._its_repo and (commit := self._its_repo.commit(revision)):
                if commit != self._loan.base and not self._home.commit(commit):
                    copy_commits(self._its_repo, self._home, commit, self._loan.base)
                return commit
        return None

    def _start_of_its_edits(self, head: str | None) -> str:
        """Return the commit from which the checkout's files differ by just what no taken commit will hold."""
        base = self._loan.base
        if head is None:
            return base
        return head if self._home.is_ancestor(base, head) else merge_base(self._home, base, head) or base

    def _keep_unfinished(self, start: str | None) -> None:
        """Keep how the checkout's files differ from the commit `start`. With None, keep nothing."""
        home, checkout, ref = self._home, self._checkout, self._loan.unfinished_ref
        if not os.path.isdir(checkout.root):
            return
        edits = edits_in_folder(home, checkout.root, start, checkout.index) if start else []
        edits = [edit for edit in edits if not is_record(edit.path) and not is_in_a_cache(edit.path)]
        if self._loan.mode == "planning":
            policy = self._visit().policy
            edits = [edit for edit in edits if policy.is_test(edit.path)]
        lent = self._lent_among(edit.path for edit in edits if edit.old == ABSENT)
        files = {edit.path: edit.new for edit in edits if edit.path not in lent}
        earlier = home.commit(ref)
        if start and files:
            self.has_edited = not earlier or versions_at(home, earlier, files) != files
            move_ref(home, ref, commit_versions(home, start, files))
        elif earlier:
            move_ref(home, ref, None)

    def _lent_among(self, new_paths: Iterable[str]) -> set[str]:
        """Return those of the paths that the user has as ignored files, which may hold secrets."""
        present = [path for path in new_paths if os.path.lexists(self._home.file(path))]
        ignored = {path.removesuffix("/") for path in work_tree_of(self._home).ignored} if present else set()
        return {path for path in present if not ignored.isdisjoint(path_and_parents(path))}

    # Its records.

    def _with_its_records(self, visit: Visit) -> Visit:
        """Return a visit that has added those of the role's records which may be taken."""
        theirs = self._stream_in_the_checkout()
        if theirs is None:
            if self._is_on_its_base:
                self.dropped.append("It damaged its repository or .sessionkit/, so no handoff could be read.")
            return visit
        for session in self._own_sessions(theirs):
            try:
                visit = self._with_session(visit, theirs, session)
            except Refused as refusal:
                self.dropped.append(f"Its handoff was dropped. {refusal.problems[0].message}")
                return visit
        known = visit.stream.digests
        if self._is_on_its_base and any(line.digest not in known for line in theirs.lines):
            role = MODES[self._loan.mode].role
            self.dropped.append(f"It wrote records that are not a {role}'s to write, and those were dropped.")
        return visit

    def _stream_in_the_checkout(self) -> Stream | None:
        with contextlib.suppress(SessionkitError, Refused, OSError):
            if self._its_repo:
                return Workspace(self._its_repo, self._loan.context, stream=self._loan.stream).current
        return None

    def _own_sessions(self, stream: Stream) -> list[Session]:
        """Return the session that `run` opened, and those in which the role did the same job again."""
        first = stream.session(self._loan.session)
        if first is None:
            return []
        return [first] + [
            session
            for session in stream.sessions
            if session.id != first.id
            and session.opening.context == self._loan.context
            and MODES[session.mode].stage == MODES[first.mode].stage
            and session.opening.lens == first.opening.lens
            and not (session.opening.skips or session.opening.self_reason or session.opening.contract)
        ]

    def _with_session(self, visit: Visit, theirs: Stream, session: Session) -> Visit:
        """Return the next visit, after one that adds the session's records. Raises Refused if it cannot."""
        handoff = session.handoff if self._is_on_its_base else None
        contract = theirs.contract_of(handoff) if isinstance(handoff, Plan) else None
        if contract:
            visit = self._with_pinned_tests(visit, contract)
        changeset = Changeset(visit, visit.stream)
        known = changeset.stream.digests
        lines = [
            line for line in theirs.lines if line.digest not in known and self._is_its_own(line, session)
        ]
        for line in lines:
            changeset.records.adopt(line)
        if handoff and handoff.digest not in known:
            if contract:
                changeset.records.add_contract(contract)
            for more in theirs.more_changes:
                if more.digest in handoff.sealed.more_changes and more.digest not in known:
                    changeset.records.add_fingerprints(more.changes)
            changeset.commit(commit_subject_for(changeset.records.add_handoff(handoff)))
        elif any(isinstance(line, Turn) for line in lines):
            changeset.commit(f"End {visit.policy.word_for(session.mode)}")
        else:
            changeset.keep_pending(changeset.check())
        return visit.for_next_command()

    def _is_its_own(self, line: Line, session: Session) -> bool:
        if line.session not in (session.id, ASIDE):
            return False
        if not isinstance(line, _LINES_OF_A_ROLE if self._is_on_its_base else Note):
            return False
        # A note with no context would pass for the user's own word.
        return line.context == self._loan.context or (line.session != ASIDE and not isinstance(line, Note))

    def _with_pinned_tests(self, visit: Visit, contract: Contract) -> Visit:
        assert self._its_repo
        pinned = {pin.path: pin.new for pin in contract.pinned if not is_record(pin.path)}
        present, lent = versions_at(self._home, visit.head, pinned), self._lent_among(pinned)
        files = {
            path: f"{file_mode(version)} {store_content(self._home, content)}"
            for path, version in pinned.items()
            if version != present[path] and path not in lent
            if (content := self._its_repo.content(object_id(version))) is not None
        }
        if not files:
            return visit
        message = styled_message(self._home, "test: add the plan's tests", self._loan.branch)
        return visit.for_next_command(commit_changes(self._home, visit.head, files, message))

    def _visit(self, head: str | None = None) -> Visit:
        return self._branch.visit(self._loan.context, self._loan.stream, head)
