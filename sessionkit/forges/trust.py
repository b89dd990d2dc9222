"""This module decides, for one pull request, what can be believed: its reviews, its records and its pushers.

Nothing that a change says about itself leads to a pass. Each thing that can needs its own proof:

    an approval                    the forge's word that a writer gave it, for content that they did not push
    a committed validation         a signature by someone who did not push the change
    a committed override           a signature
    a command in a comment         the forge's word on who wrote it, when, and that nobody has edited it
    a routine edit                 the forge's word that the bot opened the pull request and pushed that edit

Unsigned validations are believed in two cases. One is a writer who *works alone*: the policy lets people
validate their own work, and nobody else has pushed an edit. The other is a policy without `forge.reviews`,
where the committed validation is the record, and a fork needs a writer's Approve besides.
"""

from collections.abc import Container, Sequence
from functools import cached_property, partial

from sessionkit.discipline.contracts import checks_of
from sessionkit.discipline.facts import Facts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import position, under_way
from sessionkit.discipline.freshness import credited_to
from sessionkit.discipline.handoffs import Findings, Lens, Plan, Work, is_an_email, is_listed
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.ledger import Widening
from sessionkit.discipline.lenses import lenses_due, missing_approvals
from sessionkit.discipline.rules.commands import UNEARNED, WEAKENED
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Stream
from sessionkit.forges.approvals import Approvals
from sessionkit.forges.authorship import Authorship
from sessionkit.forges.comment_commands import CommentCommands
from sessionkit.forges.committed import (
    carried_folders,
    signed_for_this_change,
    taken_at_its_word,
    with_only_signed_approvals,
    with_validations_believed,
)
from sessionkit.forges.history import History
from sessionkit.forges.seen import Seen
from sessionkit.gate.partial_streams import without_cherry_picked_parts
from sessionkit.gate.records import touched_by
from sessionkit.store.branches import Branches


class Trust:
    """Answers what can be believed of the pull request in `history`. The forge is asked only when needed."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._pull = history.pull
        self._change = change = history.change
        self._policy = history.policy
        self._authorship = Authorship(history)
        touched = touched_by(change.repo, change.base, change.start, change.record_edits)
        touched = without_cherry_picked_parts(
            touched, self._policy, self._pull.target, lambda: Branches(change.repo)
        )
        # The whole streams that the pull request commits and that are under way, just as they were written.
        self.committed_streams = under_way(filter(is_whole, touched.streams))
        self._dropped_or_broken = [
            stream for stream in touched.streams if stream not in self.committed_streams
        ]
        # The folders of the streams that only come or go with a release, a backport or a revert.
        self.carried_folders = carried_folders(change, history.other_tips)

    @cached_property
    def approvals(self) -> Approvals:
        """The reviews and the commands on the forge, and what they amount to."""
        history, streams = self._history, self.committed_streams
        seen = Seen(history, self.routine_paths, self._records_under_review())
        waivable = [checker.name for checker in self._policy.checkers]
        waivable += [check.name for stream in streams for check in checks_of(stream)]
        is_held_up = any(position(stream).is_held_up for stream in streams)
        commands = CommentCommands(history, seen, [*waivable, UNEARNED, WEAKENED], is_held_up=is_held_up)
        lenses = lenses_due(self._policy, streams, self.paths_to_review)
        return Approvals(history, self._authorship, seen, commands, lenses)

    @cached_property
    def paths_to_review(self) -> list[str]:
        """The changed paths that are governed and not routine."""
        edits = self._history.edits_in(self._change)
        return [edit.path for edit in edits if edit.path not in self.routine_paths]

    @cached_property
    def proven_streams(self) -> list[Stream]:
        """The committed streams that may cover the change, with the records that lack proof marked so."""
        believes_validations = self._is_working_alone or not self._policy.forge.reviews
        streams = []
        for stream in self.committed_streams:
            if not self.reuses_validations and stream.folder in self.carried_folders:
                continue
            if believes_validations:
                proven = with_validations_believed(stream, self._policy, self._signed, self._is_lens_proven)
            else:
                proven = with_only_signed_approvals(stream, self._signed)
            streams.append(proven)
        return streams

    @cached_property
    def routine_edits(self) -> tuple[Fingerprint, ...]:
        """The edits that need no approval: a `routine` bot opened the pull request, and alone pushed them."""
        history, policy = self._history, self._policy
        allowed_paths = {path for path in self._change.edits if policy.is_routine(self._pull.author, path)}
        if not allowed_paths:
            return ()
        # A bot that rebases onto someone's branch pushes their commits, as does one that brings a release.
        if not all(map(policy.protects, history.forge.earlier_targets(self._pull))):
            return ()
        pushed_by_a_bot, pushed_by_others = set[str](), set[str]()
        for edit in self._authorship.edits:
            if edit.pusher and policy.is_routine(edit.pusher, edit.place.path):
                pushed_by_a_bot.add(edit.place.path)
            else:
                pushed_by_others.add(edit.place.path)
        if not pushed_by_others.issubset(self._change.edits):  # Someone took a whole file out of the update.
            return ()
        paths = (allowed_paths & pushed_by_a_bot) - pushed_by_others
        return tuple(edit for edit in history.edits_in(self._change) if edit.path in paths)

    @cached_property
    def routine_paths(self) -> frozenset[str]:
        """The paths of the `routine_edits`."""
        return frozenset(edit.path for edit in self.routine_edits)

    @cached_property
    def reuses_validations(self) -> bool:
        """Whether a revert or a backport passes on the validation that the work had when it landed.

        That is so with git alone, and for someone who works alone and so has nobody to approve it.
        """
        if not self._policy.forge.reviews:
            return True
        if not self._is_working_alone or self.approvals.current:
            return False
        return all(map(self._may_the_author_give, lenses_due(self._policy, (), self._change.edits)))

    def lacks_approval(self) -> bool:
        """Return whether it needs approvals, and has neither enough nor anything in their place."""
        change = self._change
        has_governed_edits = any(
            self._policy.governs(path) and path not in self.routine_paths for path in change.edits
        )
        if not has_governed_edits and not change.record_edits:
            return False
        if not self.approvals.missing or self.approvals.commands.override or self._is_working_alone:
            return False
        signed_off = {stream.folder for stream in self.committed_streams if self._is_signed_off(stream)}
        if not signed_off:
            return True
        # A signed validation or override stands for its own stream, and for no other that is under way.
        excused = signed_off | {stream.folder for stream in self._dropped_or_broken}
        return any(folder_of(edit.path) not in excused for edit in change.record_edits)

    def remarks_on_unproven_records(self) -> list[str]:
        """Return a sentence for each committed validation or override that does not count."""
        remarks = []
        for stream in self.proven_streams:
            as_written = taken_at_its_word(stream)
            for review in position(as_written).reviews:
                if not review.has_objections and review.digest in stream.unproven:
                    remarks.append(
                        f"The committed validation in the name of {review.sealed.by} does not count. "
                        "On a pull request that takes an Approve, "
                        "or the signature of someone who did not write the change."
                    )
            for override in as_written.overrides:
                if override.digest in stream.unproven:
                    remarks.append(
                        f"The committed override in the name of {override.by} does not count. "
                        "On a pull request it must be signed."
                    )
        return list(dict.fromkeys(remarks))

    def may_run_beside_the_token(self) -> bool:
        """Return whether its commands may run in a process that holds the forge's token.

        They may if writers or `routine` bots pushed all of it, or if a writer has approved all of it.
        """
        if not self._pull.is_from_a_fork:
            return True
        bots = tuple(login for routine in self._policy.routine for login in routine.by)

        def is_trusted(login: str | None) -> bool:
            if not login:
                return False
            return is_listed(login, bots) or self._history.forge.may_write(login)

        pushers = {push.by if push.is_certain else None for push in self._history.pushes}
        return all(map(is_trusted, {self._pull.author, *pushers})) or self.approvals.is_every_file_approved

    def _is_signed_off(self, stream: Stream) -> bool:
        """Return whether the stream has all its approvals from signed validations, or a signed override."""
        signed_only = with_only_signed_approvals(stream, self._signed)
        credit = partial(
            credited_to,
            Facts(policy=self._policy, mailmap=self._change.base_mailmap(), signed=self._signed),
            signed_only,
        )
        return position(signed_only).is_finished and not missing_approvals(self._policy, signed_only, credit)

    def _records_under_review(self) -> list[Fingerprint]:
        """Return the edits to records that must not change after an approval.

        From a fork, those are all but signed findings. Otherwise they are plans, claims and wider scopes.
        """
        edits, streams = self._change.record_edits, self.committed_streams
        if self._pull.is_from_a_fork:
            reviews = [review for stream in streams for review in stream.handoffs_of(Findings)]
            signed_files = {review.file for review in reviews if review.digest in self._signed}
            return [edit for edit in edits if edit.path not in signed_files]
        files: set[str | None] = set()
        for stream in streams:
            files |= {handoff.file for handoff in stream.handoffs if isinstance(handoff, Plan | Work)}
            files |= {widening.file for widening in stream.lines_of(Widening)}
        return [edit for edit in edits if edit.path in files]

    @cached_property
    def _is_working_alone(self) -> bool:
        """Whether the author may validate their own work, may write, and has pushed every edit."""
        pull = self._pull
        return (
            self._policy.fresh_context.validator == "session"
            and self._policy.approvals == 1
            and bool(self._change.record_edits)
            and not pull.is_by_a_bot
            and self._history.forge.may_write(pull.author)
            and self._authorship.is_all_by(pull.author)
        )

    @cached_property
    def _signed(self) -> frozenset[str]:
        """The digests of the records whose signatures count. A signer cannot validate what they pushed."""
        history, policy = self._history, self._policy
        signed = signed_for_this_change(self._change, policy, self.committed_streams, history.other_tips)
        may_validate_own_work = policy.fresh_context.validator == "session" or policy.fresh_context.rest
        if may_validate_own_work:
            return signed
        for stream in self.committed_streams:
            reviews = [review for review in position(stream).reviews if review.digest in signed]
            signers = [history.login_behind(review.sealed.by) for review in reviews]
            if signers and self._have_all_written_one_edit(signers, claimed(stream)):
                signed -= {review.digest for review in reviews}
        return signed

    def _have_all_written_one_edit(self, logins: Sequence[str | None], paths: Container[str]) -> bool:
        """Return whether there is an edit to one of the paths that every one of these people wrote."""
        people = set()
        for login in logins:
            if not login or not self._authorship.may_have_written(login):
                return False
            people.add(login.casefold())
        return any(edit.place.path in paths and people <= edit.writers for edit in self._authorship.edits)

    def _is_lens_proven(self, lens: Lens) -> bool:
        """Return whether the forge bears out a committed validation through this lens."""
        if self._is_working_alone and self._may_the_author_give(lens):
            return True
        if self._policy.forge.reviews:
            return False  # There an Approve gives the lens by itself.
        return lens in self.approvals.through and not self.approvals.missing_for(lens)

    def _may_the_author_give(self, lens: Lens) -> bool:
        """Return whether the lens is open to anyone, or lists the pull request's author by login or email."""
        if lens.approvals > 1:
            return False
        if not lens.reviewers:
            return True
        logins = [self._history.login_behind(name) if is_an_email(name) else name for name in lens.reviewers]
        return is_listed(self._pull.author, tuple(login for login in logins if login))
