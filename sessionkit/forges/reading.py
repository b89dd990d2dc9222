"""This module reads one pull request as streams of records, for the gate and for the records branch.

`trust` says which committed records and which reviews can be believed. Here the reviews are added to streams:

    the pull request commits              its reviews go to
    no records                            a new stream, whose claims are the title and the description
    a plan                                that stream, with the same claims
    claims of all that it changes         that stream, as findings on those claims
    claims, and then further edits        that stream, with the title and the description as newer claims

The stream that answers for the edits which no committed claims describe is called their *claimant*. It also
gets the plan in the description, if it has none. Overrides and waivers from comments go to every stream.
"""

from collections.abc import Sequence
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from sessionkit.discipline.advice import state_before
from sessionkit.discipline.facts import Coverage, Facts, ForgeFacts
from sessionkit.discipline.fingerprints import Fingerprint
from sessionkit.discipline.fold import on_top, position
from sessionkit.discipline.handoffs import Contract, Plan
from sessionkit.discipline.ledger import ASIDE, LANDED_BEFORE, Reversion
from sessionkit.discipline.next_steps import next_step
from sessionkit.discipline.policy import Policy
from sessionkit.discipline.rules.moves import lacks_a_plan
from sessionkit.discipline.stream import Header, Stream
from sessionkit.forges.comment_commands import override_line
from sessionkit.forges.description import CHECK_OF_A_PLAN, Description
from sessionkit.forges.forge import PullRequest
from sessionkit.forges.history import History
from sessionkit.forges.outstanding import outstanding_on
from sessionkit.forges.remote import Remote
from sessionkit.forges.rounds import Rounds
from sessionkit.forges.transcripts import (
    USUAL_SKIP_REASON,
    Transcript,
    UnsealedHandoff,
    short_id,
    transcript_of_a_new_stream,
)
from sessionkit.forges.trust import Trust
from sessionkit.forges.wording import person, title_of
from sessionkit.gate.assessment import Assessment, assess
from sessionkit.gate.change import Change
from sessionkit.gate.repeats import repeats_in

_LENGTH_OF_ID_IN_NAME = 6


class Reading(Struct):
    """A pull request's streams, each with the records that the forge adds, and what else the forge says."""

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
        self._pull = pull
        self._history = History(remote, pull, base, policy, ruled_by)
        self._policy = self._history.policy
        self._change = self._history.change
        self._trust = Trust(self._history)

    def read(self) -> Reading:
        """Return the pull request's streams and facts. Raises SessionkitError if the forge fails."""
        pull, trust = self._pull, self._trust
        facts = self._facts_about_pushes()
        if not self._policy.forge.reviews and not pull.is_from_a_fork:
            # Whoever may push a branch here is then believed, as with git alone.
            return Reading(pull, [Transcript(pull.url, stream) for stream in trust.committed_streams], facts)

        transcripts = {stream.folder: Transcript(pull.url, stream) for stream in trust.proven_streams}
        remarks = trust.remarks_on_unproven_records()
        if self._policy.forge.reviews:
            claimant = self._claimant_of_unclaimed_edits(transcripts)
            if claimant:
                claimant = transcripts.setdefault(claimant.stream.folder, claimant)
                self._add_the_plan(claimant)
            remarks += self._add_reviews(list(transcripts.values()), claimant)
            self._add_overrides(list(transcripts.values()))
        approvals = trust.approvals
        facts = replace(
            facts,
            vouched=frozenset().union(*(transcript.added_digests for transcript in transcripts.values())),
            objectors=tuple(map(person, approvals.objectors)),
            remarks=(*approvals.remarks.values(), *approvals.commands.remarks, *remarks),
            lacks_approval=trust.lacks_approval(),
            waived=frozenset(command.check for command in approvals.commands.overrides if command.check),
            reuses_validations=trust.reuses_validations,
        )
        if self._policy.forge.reviews:
            has_an_empty_plan = self._description.has_a_plan_heading and not self._description.plan
            facts = replace(facts, outstanding=outstanding_on(trust, has_an_empty_plan=has_an_empty_plan))
        return Reading(pull, list(transcripts.values()), facts)

    def _facts_about_pushes(self) -> ForgeFacts:
        """Return the facts that hold whether or not reviews count."""
        routine_edits = self._trust.routine_edits
        # A commit that is still in the change is searched for lost findings anyway.
        present = {commit.id for commit in self._change.commits} | {self._pull.head}
        return ForgeFacts(
            is_pull_request=True,
            url=self._pull.url,
            dialect=self._history.forge.dialect,
            earlier_heads=tuple(head for head in self._history.heads if head not in present),
            own_heads=frozenset(self._history.heads_since_opening),
            routine=routine_edits,
            carried=self._trust.carried_folders,
        )

    def _add_reviews(self, transcripts: list[Transcript], claimant: Transcript | None) -> list[str]:
        """Add the reviews to the transcripts. Return a remark for each stream that could not take them."""
        remarks = []
        claimant_first = sorted(transcripts, key=lambda transcript: transcript is not claimant)
        for transcript in claimant_first:
            stream = transcript.stream
            rounds = Rounds(transcript, self._trust.approvals)
            if position(stream).is_held_up:
                state = state_before(self._policy, next_step(self._policy, stream))
                remarks.append(f"No approval counts while {stream.name} {state}.")
            elif transcript is claimant:
                other_streams = [
                    other for other in self._trust.proven_streams if other.folder != stream.folder
                ]
                rounds.add_claims_and_reviews(partial(self._edits_not_covered_by, other_streams))
            elif position(stream).claims:
                rounds.add_reviews_of_committed_claims()
        return remarks

    def _add_the_plan(self, transcript: Transcript) -> None:
        """Add the description's plan, unless the stream has one, or the policy wants an exploration first."""
        stream, pull, draft = transcript.stream, self._pull, self._description.plan
        standing = position(stream)
        is_explored = "exploration" in self._policy.may_skip or standing.syntheses
        if draft is None or stream.handoffs_of(Plan) or standing.is_held_up or not is_explored:
            return
        author = person(pull.author)
        if standing.next not in ("exploration", "planning"):
            going_back = Reversion(
                id=transcript.session_for("back"),
                session=ASIDE,
                by=author,
                at=pull.opened_at,
                after=standing.tips,
                to="planning",
                reason="The pull request's description has a plan.",
            )
            transcript.add_line(going_back)
        # A contract that was committed without a plan goes on, so that no description can drop a check.
        contract = stream.unplanned_contract or Contract(stream="", session="", checks=(CHECK_OF_A_PLAN,))
        transcript.add(UnsealedHandoff("plan", draft, author, pull.opened_at, pull.head, contract=contract))

    def _add_overrides(self, transcripts: list[Transcript]) -> None:
        """Add the overrides and the waivers from comments to each claimed stream, and then their reviews."""
        commands = self._trust.approvals.commands
        for transcript in transcripts:
            claims = position(transcript.stream).claims
            if claims is None:
                continue
            for command in commands.overrides:
                # Where nothing needs a review, the stream is only there to record a waiver.
                finishes_it = command.verb == "override" or not transcript.stream.changes_of(claims)
                covers = claims.digest if finishes_it else None
                transcript.add_line(override_line(command, transcript.stream, covers=covers))
        reviews = commands.reviews_of_overrides([transcript.stream for transcript in transcripts])
        for transcript in transcripts:
            for line in reviews[transcript.stream.folder]:
                transcript.add_line(line)

    def _claimant_of_unclaimed_edits(self, transcripts: dict[str, Transcript]) -> Transcript | None:
        """Return the transcript that answers for the edits which no claims describe.

        It is one of `transcripts`, which are given by folder, or a new one if none of those will do. It is
        None if the claims describe the whole change, and no stream is needed for a plan or an override.
        """
        trust = self._trust
        assessment = self._assessment(self._change, trust.proven_streams)
        coverage = assessment.coverage
        its_streams = [
            stream for stream in trust.proven_streams if stream.folder not in trust.carried_folders
        ]
        # These streams claim an edit that is no longer in the change.
        outdated_names = {name for name, _ in coverage.left_out}
        outdated = [stream for stream in its_streams if stream.name in outdated_names]
        if not coverage.loose and not outdated:
            if not its_streams and trust.approvals.commands.overrides:
                return self._new_transcript(coverage)
            if its_streams and self._description.plan:
                outdated = [stream for stream in its_streams if lacks_a_plan(assessment.facts, stream)]
            if not outdated:
                return None
        candidates = outdated or on_top(its_streams)
        if not candidates:
            return self._new_transcript(coverage)
        unfinished = [stream for stream in candidates if not position(stream).is_finished]
        claimant = unfinished[0] if unfinished else candidates[0]
        return transcripts[claimant.folder]

    def _new_transcript(self, coverage: Coverage) -> Transcript:
        """Begin a stream for the pull request. Each reading gives it the same name."""
        pull = self._pull
        unique = short_id(self._history.forge.name.lower(), pull.opened_at)[:_LENGTH_OF_ID_IN_NAME]
        header = Header(
            stream=f"pull-request-{pull.number}-{unique}",
            title=title_of(pull),
            by=person(pull.author),
            at=pull.opened_at,
            target=pull.target,
        )
        skip_reason = LANDED_BEFORE if self._is_large_only_with_landed_work(coverage) else USUAL_SKIP_REASON
        return transcript_of_a_new_stream(pull.url, header, skip_reason)

    def _is_large_only_with_landed_work(self, coverage: Coverage) -> bool:
        """Return whether it is over `small_change` only because it is a revert, a backport or a release."""
        limit = self._policy.small_change
        if coverage.size_of(coverage.loose) <= limit:
            return False
        repeats = repeats_in(self._change, self._policy, self._history.other_tips, coverage.uncounted)
        return repeats.new_lines is not None and repeats.new_lines <= limit

    def _edits_not_covered_by(self, streams: Sequence[Stream], change: Change) -> tuple[Fingerprint, ...]:
        """Return the change's edits that are not routine and that these streams do not explain, sorted."""
        loose = self._assessment(change, streams).coverage.loose
        edits = [edit for edit in loose if edit.path not in self._trust.routine_paths]
        return tuple(sorted(edits, key=lambda edit: edit.path))

    def _assessment(self, change: Change, streams: Sequence[Stream]) -> Assessment:
        trust = self._trust
        forge = ForgeFacts(routine=trust.routine_edits, reuses_validations=trust.reuses_validations)
        mailmap = self._change.base_mailmap()
        facts = Facts(policy=self._policy, streams=tuple(streams), mailmap=mailmap, forge=forge)
        return assess(change, facts, lambda: self._history.other_tips)

    @cached_property
    def _description(self) -> Description:
        return Description(self._history.repo, self._change.ruled_by, self._pull)
