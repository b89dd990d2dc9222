"""Reads one pull request: what its committed records are worth, and the records that its reviews add."""

from collections.abc import Container, Sequence
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.advice import state_before
from sessionkit.discipline.facts import Coverage, Facts, ForgeFacts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import on_top, position, under_way
from sessionkit.discipline.handoffs import Findings, Lens, Plan, Work, is_listed
from sessionkit.discipline.integrity import is_whole
from sessionkit.discipline.layout import folder_of
from sessionkit.discipline.ledger import LANDED_BEFORE, Widening
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.patterns import matches
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.scope import claimed
from sessionkit.discipline.stream import Header, Stream
from sessionkit.forges.approvals import Approvals
from sessionkit.forges.authorship import Authorship
from sessionkit.forges.committed import carried_folders, signed_for_this_change, with_unproven_set_aside
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.history import History
from sessionkit.forges.remote import Remote
from sessionkit.forges.rounds import Rounds
from sessionkit.forges.transcripts import Transcript, short_id
from sessionkit.forges.wording import person, title_of
from sessionkit.gate.assessment import assess
from sessionkit.gate.change import Change
from sessionkit.gate.records import touched_by
from sessionkit.gate.remnants import without_picked
from sessionkit.gate.repeats import repeats_in
from sessionkit.store.branches import Branches


class Reading(Struct):
    """A pull request's streams, each with what the forge adds to it, and what else the forge has to say."""

    pull: PullRequest
    transcripts: list[Transcript]
    facts: ForgeFacts


class Reader:
    """Reads a pull request against `base`, under `policy`.

    `ruled_by` is the commit that the policy comes from, where that is not the base.
    """

    def __init__(
        self, remote: Remote, pull: PullRequest, base: str | None, policy: Policy, ruled_by: str | None = None
    ) -> None:
        self._history = History(remote, pull, base, policy, ruled_by)
        self._authorship = Authorship(self._history)
        self._pull, self._change, self._policy = pull, self._history.change, policy
        change = self._change
        touched = touched_by(change.repo, change.base, change.start, change.record_edits)
        touched = without_picked(touched, policy, pull.target, lambda: Branches(change.repo))
        self._committed = under_way(filter(is_whole, touched.streams))
        self._left_behind = [stream for stream in touched.streams if stream not in self._committed]
        self._carried = carried_folders(change, self._history.other_tips)
        # Without forge.reviews, whoever may push a branch here is believed, as with git alone.
        self._asks_for_proof = self._policy.forge.reviews or pull.is_from_a_fork

    def read(self) -> Reading:
        pull, routine = self._pull, self._routine_edits
        # A commit that is still in the change is searched for lost findings anyway.
        present = {commit.id for commit in self._change.commits} | {pull.head}
        replaced = tuple(head for head in self._history.heads if head not in present)
        facts = ForgeFacts(
            is_pull_request=True,
            url=pull.url,
            earlier_heads=replaced,
            own_heads=frozenset(self._history.heads_since_opening),
            routine=routine,
            carried=self._carried,
        )
        if not self._asks_for_proof:
            return Reading(pull, [Transcript(pull.url, stream) for stream in self._committed], facts)
        transcripts = {stream.folder: Transcript(pull.url, stream) for stream in self._own_streams}
        remarks = [*self._on_unproven_records(), *self._add_rounds(transcripts)]
        facts = replace(
            facts,
            vouched=frozenset(digest for each in transcripts.values() for digest in each.vouched),
            objectors=tuple(map(person, self._approvals.objectors)),
            remarks=(*self._approvals.remarks.values(), *remarks),
            lacks_approval=self._lacks_approval(),
            reuses_validations=self._reuses_validations,
        )
        return Reading(pull, list(transcripts.values()), facts)

    def may_run_beside_the_token(self) -> bool:
        """Return whether writers or `routine` bots pushed all of it, or a writer has approved all of it."""
        pull, forge = self._pull, self._history.forge
        if not pull.is_from_a_fork:
            return True
        bots = tuple(login for routine in self._policy.routine for login in routine.by)
        people = {pull.author, *(push.by if push.is_certain else None for push in self._history.pushes)}
        if all(login and (is_listed(login, bots) or forge.may_write(login)) for login in people):
            return True
        return self._approvals.has_been_read_whole

    @cached_property
    def _routine_edits(self) -> tuple[Fingerprint, ...]:
        """The edits to the paths where a bot that opened the pull request has pushed everything."""
        history, policy = self._history, self._policy
        paths = {path for path in self._change.edits if policy.is_routine(self._pull.author, path)}
        # A bot that rebases onto someone's branch pushes their commits, as does one that brings a release.
        if not paths or not all(map(policy.protects, history.forge.earlier_targets(self._pull))):
            return ()
        edits = self._authorship.edits
        others = {
            edit.place.path
            for edit in edits
            if not (edit.pusher and policy.is_routine(edit.pusher, edit.place.path))
        }
        if not others <= self._change.edits.keys():  # Someone took a whole file out of the update.
            return ()
        paths &= {edit.place.path for edit in edits} - others
        return tuple(edit for edit in history.edits_in(self._change) if edit.path in paths)

    @cached_property
    def _approvals(self) -> Approvals:
        routine = {edit.path for edit in self._routine_edits}
        return Approvals(self._history, self._authorship, routine, self._records_under_review())

    def _records_under_review(self) -> list[Fingerprint]:
        """Return the records that must not change after an approval: from a fork, all but signed findings."""
        edits, streams = self._change.record_edits, self._committed
        if self._pull.is_from_a_fork:
            reviews = (review for stream in streams for review in stream.handoffs_of(Findings))
            signed = {review.file for review in reviews if review.digest in self._signed}
            return [edit for edit in edits if edit.path not in signed]
        files = {each.file for stream in streams for each in stream.handoffs if isinstance(each, Plan | Work)}
        widened = {line.file for stream in streams for line in stream.lines_of(Widening)}
        return [edit for edit in edits if edit.path in files | widened]

    @cached_property
    def _is_working_alone(self) -> bool:
        """Whether the author may validate their own work, may write, and has pushed every edit."""
        pull = self._pull
        return (
            self._policy.fresh_context.validator == "session"
            and bool(self._change.record_edits)
            and not pull.is_by_a_bot
            and self._history.forge.may_write(pull.author)
            and self._authorship.is_all_by(pull.author)
        )

    @cached_property
    def _reuses_validations(self) -> bool:
        """Whether reverts and backports pass as with git alone. Someone alone has nobody to approve them."""
        if not self._policy.forge.reviews:
            return True
        if not self._is_working_alone or self._approvals.current:
            return False
        return all(
            self._may_the_author_give(lens)
            for lens in self._policy.lenses
            if any(matches(lens.paths, path) for path in self._change.edits)
        )

    @cached_property
    def _signed(self) -> frozenset[str]:
        """The digests of the records whose signatures count. A signer cannot validate what they pushed."""
        history = self._history
        signed = signed_for_this_change(self._change, self._policy, self._committed, history.other_tips)
        if self._policy.fresh_context.validator == "session" or self._policy.fresh_context.rest:
            return signed
        for stream in self._committed:
            reviews = [review for review in position(stream).reviews if review.digest in signed]
            signers = [history.login_behind(review.sealed.by) for review in reviews]
            if signers and self._share_an_edit(signers, claimed(stream)):
                signed -= {review.digest for review in reviews}
        return signed

    def _share_an_edit(self, logins: Sequence[str | None], paths: Container[str]) -> bool:
        """Return whether there is an edit to one of the paths that all of these people wrote."""
        if not all(login and self._authorship.may_have_written(login) for login in logins):
            return False
        people = {str(login).casefold() for login in logins}
        return any(edit.place.path in paths and people <= edit.writers for edit in self._authorship.edits)

    @cached_property
    def _own_streams(self) -> list[Stream]:
        """The committed streams that may cover the change, with what is unproven in them set aside."""
        # Without forge.reviews, the committed validation is the record, and a writer's Approve its proof.
        believes = self._is_working_alone or not self._policy.forge.reviews
        return [
            with_unproven_set_aside(
                stream, self._policy, self._signed, self._is_lens_proven if believes else None
            )
            for stream in self._committed
            if self._reuses_validations or stream.folder not in self._carried
        ]

    def _is_lens_proven(self, lens: Lens) -> bool:
        """Return whether the forge bears out a committed validation through this lens."""
        if self._is_working_alone and self._may_the_author_give(lens):
            return True
        if self._policy.forge.reviews:
            return False  # There an Approve gives the lens by itself.
        return any(self._approvals.lenses_given_by(review, [lens]) for review in self._approvals.current)

    def _may_the_author_give(self, lens: Lens) -> bool:
        logins = (self._history.login_behind(name) if "@" in name[1:] else name for name in lens.reviewers)
        return not lens.reviewers or is_listed(self._pull.author, tuple(filter(None, logins)))

    def _on_unproven_records(self) -> list[str]:
        remarks = []
        for stream in self._own_streams:
            believed = replace(stream, unproven=frozenset())
            reviews = [each for each in position(believed).reviews if not each.objects]
            remarks += [
                f"The committed validation in the name of {review.sealed.by} does not count. On a pull "
                "request that takes an Approve, or the signature of someone who did not write the change."
                for review in reviews
                if review.digest in stream.unproven
            ]
            remarks += [
                f"The committed override in the name of {override.by} does not count. On a pull request it "
                "must be signed."
                for override in believed.overrides
                if override.digest in stream.unproven
            ]
        return list(dict.fromkeys(remarks))

    def _add_rounds(self, transcripts: dict[str, Transcript]) -> list[str]:
        """Add the reviews to the streams, or to a new one. Returns why a stream could not take them."""
        if not self._policy.forge.reviews:
            return []
        streams, remarks = self._own_streams, []
        owner = self._owner(transcripts)
        for transcript in sorted(transcripts.values(), key=lambda each: each is not owner):
            stream, rounds = transcript.stream, Rounds(transcript, self._approvals)
            if position(stream).is_held_up:
                state = state_before(self._policy, next_step(self._policy, stream))
                remarks.append(f"No approval counts while {stream.name} {state}.")
            elif transcript is owner:
                rounds.as_claims(
                    partial(self._edits_beyond, [each for each in streams if each is not stream])
                )
            elif position(stream).claims:
                rounds.on_own_claims()
        return remarks

    def _owner(self, transcripts: dict[str, Transcript]) -> Transcript | None:
        """Return the stream that answers for whatever no claims describe: a new one, if there is none."""
        coverage = self._cover(self._change, self._own_streams)
        own = [stream for stream in self._own_streams if stream.folder not in self._carried]
        lacking = [stream for stream in own if stream.name in dict(coverage.left_out)]
        if not coverage.loose and not lacking:
            return None
        if likeliest := sorted(lacking or on_top(own), key=lambda stream: position(stream).is_finished):
            return transcripts[likeliest[0].folder]
        pull = self._pull
        name = f"pull-request-{pull.number}-{short_id(self._history.forge.name.lower(), pull.opened_at)[:6]}"
        header = Header(
            stream=name, title=title_of(pull), by=person(pull.author), at=pull.opened_at, target=pull.target
        )
        transcript = Transcript.beginning(pull.url, header)
        if self._is_landed_work(coverage.loose):
            transcript.skip_reason = LANDED_BEFORE
        return transcripts.setdefault(transcript.stream.folder, transcript)

    def _is_landed_work(self, edits: Sequence[Fingerprint]) -> bool:
        """Return whether it is large only because it is a revert, a backport or a release."""
        limit = self._policy.small_change
        if sum(edit.lines for edit in edits) <= limit:
            return False
        new_lines = repeats_in(self._change, self._policy, self._history.other_tips).new_lines
        return new_lines is not None and new_lines <= limit

    def _lacks_approval(self) -> bool:
        """Return whether it changes what needs an approval, and has neither one nor anything in its place."""
        change, routine = self._change, {edit.path for edit in self._routine_edits}
        is_governed = any(self._policy.governs(path) and path not in routine for path in change.edits)
        if not (is_governed or change.record_edits) or self._approvals.current or self._is_working_alone:
            return False
        # A signed validation or override stands for its own stream, and for no other record.
        proven = (with_unproven_set_aside(each, self._policy, self._signed, None) for each in self._committed)
        signed_off = {stream.folder for stream in proven if position(stream).is_finished}
        signed_off |= {stream.folder for stream in self._left_behind} if signed_off else set()
        return not signed_off or any(folder_of(edit.path) not in signed_off for edit in change.record_edits)

    def _cover(self, change: Change, streams: Sequence[Stream]) -> Coverage:
        forge = ForgeFacts(routine=self._routine_edits, reuses_validations=self._reuses_validations)
        facts = Facts(
            policy=self._policy, streams=tuple(streams), mailmap=self._change.base_mailmap(), forge=forge
        )
        return assess(change, facts, lambda: self._history.other_tips).coverage

    def _edits_beyond(self, others: Sequence[Stream], change: Change) -> tuple[Fingerprint, ...]:
        routine = {edit.path for edit in self._routine_edits}
        loose = (edit for edit in self._cover(change, others).loose if edit.path not in routine)
        return tuple(sorted(loose, key=lambda edit: edit.path))
