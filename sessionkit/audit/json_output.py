"""This module gives an audit and a report as the plain data that `--format json` prints."""

from datetime import datetime

from sessionkit.audit.audit import Audit
from sessionkit.audit.flow import Transition
from sessionkit.audit.landings import Landing
from sessionkit.audit.metrics import Cohort, Report, StreamState
from sessionkit.audit.rulings import OUTCOMES
from sessionkit.audit.statistics import SMALLEST_SAMPLE, Share, Spread
from sessionkit.audit.summaries import StreamSummary
from sessionkit.brief.spend import spend_data
from sessionkit.discipline.ledger import Override

_Data = dict[str, object]

# In JSON all validated work is `gated`, and a landing's `skipped` field says whether it had a plan.
_JSON_NAMES: dict[StreamState, str] = {"reviewed": "gated", "unreviewed": "skipped"}
_DECIMALS = 4


def audit_data(audit: Audit) -> _Data:
    return {
        "verdict": "refuse" if audit.counts["bypassed"] else "pass",
        **_range_data(audit),
        "counts": _counts_data(audit),
        "landings": [_landing_data(landing) for landing in audit.landings],
        "awaiting_review": [
            _override_data(stream.name, override) for stream, override in audit.unreviewed_overrides
        ],
    }


def report_data(report: Report) -> _Data:
    return {
        **_range_data(report.audit),
        "generated_at": timestamp(report.now),
        "landings": _counts_data(report.audit),
        "waits": [
            {"for": stage, "waiting": _spread_data(waiting), "in_session": _spread_data(in_session)}
            for stage, waiting, in_session in report.stage_times
        ],
        "waiting_now": [
            {"stream": stream.name, "for": stage, "since": timestamp(since)}
            for stream, stage, since in report.waiting_now
        ],
        "transitions": [_transition_data(transition) for transition in report.transitions],
        "validation": _validation_data(report),
        "skips": [{"stream": stream.name, **skip._asdict()} for stream, skip in report.skips],
        "overrides": [
            {**_override_data(stream.name, override), "awaits_review": awaits_review}
            for stream, override, awaits_review in report.overrides
        ],
        "proofs_of_concept": [stream.name for stream in report.proofs_of_concept],
        "bypasses": [_landing_data(landing) for landing in report.warned_or_bypassed],
        **spend_data(report.spend),
        "cost": {"record_commits": _share_data(report.record_commits)},
        "comparison": _comparison_data(report.planned, report.others),
        "streams": [_stream_data(report, stream) for stream in report.streams],
        "unreadable_streams": report.unreadable,
    }


def json_name(state: StreamState) -> str:
    """Return the word that programs are given for an outcome, or for a stream's state."""
    return _JSON_NAMES.get(state, state)


def timestamp(moment: datetime) -> str:
    """Return a time in UTC as records spell it."""
    return moment.isoformat().replace("+00:00", "Z")


def _range_data(audit: Audit) -> _Data:
    audited = audit.audited
    return {
        "branch": audited.branch,
        "tip": audit.mainline.tip,
        "range": audited.typed,
        "since": audited.since.isoformat() if audited.since else None,
        "until": audited.until.isoformat() if audited.until else None,
        "commits_before_policy": audit.mainline.commits_before_policy,
    }


def _counts_data(audit: Audit) -> dict[str, int]:
    counts = dict.fromkeys(map(json_name, OUTCOMES), 0)
    for outcome, number in audit.counts.items():
        counts[json_name(outcome)] += number
    return counts


def _landing_data(landing: Landing) -> _Data:
    ruling = landing.ruling
    return {
        "outcome": json_name(landing.outcome),
        "commit": landing.head,
        "base": landing.base,
        "commits": landing.commit_ids,
        "subject": landing.subject,
        "at": timestamp(landing.at),
        "by": landing.by,
        "authors": landing.authors,
        "streams": ruling.streams,
        "skipped": ruling.skipped,
        "reverted": ruling.reverted,
        "exemption": landing.exemption,
        "pull_request": landing.pull_request,
        "opened_by": landing.opened_by,
        "approvals": [approval._asdict() for approval in ruling.approvals],
        "checks": ruling.checks,
        "overrides": [_override_data(override.stream, override) for override in ruling.overrides],
        "problems": [
            {"rule": breach.rule, "path": breach.path, "message": breach.message}
            for breach in ruling.breaches
        ],
    }


def _override_data(stream_name: str, override: Override) -> _Data:
    return {
        "stream": stream_name,
        "by": override.by,
        "at": override.at,
        "collapses": override.collapses,
        "waives": override.waives,
        "reason": override.reason,
        "risks": override.risks,
    }


def _transition_data(transition: Transition) -> _Data:
    return {
        "from": transition.source,
        "to": transition.target,
        "handoffs": transition.handoffs,
        "refused": transition.refused,
        "questions": transition.questions,
        "consultations": transition.consultations,
    }


def _validation_data(report: Report) -> _Data:
    validation = report.validation
    return {
        "objected": _share_data(validation.objected),
        "findings": validation.dispositions,
        "rounds": [{"rounds": rounds, "streams": streams} for rounds, streams in validation.rounds.items()],
        "self_validated": [stream.name for stream in report.self_validated],
    }


def _comparison_data(planned: Cohort, others: Cohort) -> _Data:
    return {
        "minimum": SMALLEST_SAMPLE,
        "gated": _cohort_data(planned),
        "skipped_or_overridden": _cohort_data(others),
        "objected": others.objected.compared_with(planned.objected),
        "reworked": others.reworked.compared_with(planned.reworked),
    }


def _cohort_data(cohort: Cohort) -> _Data:
    return {
        "streams": cohort.streams,
        "objected": _share_with_interval(cohort.objected),
        "followed_up": cohort.followed_up,
        "reverted": cohort.reverted,
        "reworked": _share_with_interval(cohort.reworked),
    }


def _stream_data(report: Report, stream: StreamSummary) -> _Data:
    landing = report.landing_of.get(stream.name)
    return {
        "name": stream.name,
        "title": stream.title,
        "state": json_name(report.state_of(stream)),
        "began_at": stream.began_at,
        "landed_at": timestamp(landing.at) if landing else None,
        "rounds": stream.rounds,
        "follows": stream.follows,
        "reverted": stream.name in report.reverted,
    }


def _spread_data(spread: Spread) -> _Data:
    return {
        "count": spread.count,
        "median_seconds": spread.median,
        "p90_seconds": spread.p90,
        "longest_seconds": spread.longest,
    }


def _share_data(share: Share) -> _Data:
    return {"count": share.count, "of": share.of}


def _share_with_interval(share: Share) -> _Data:
    return {**_share_data(share), "interval": [round(end, _DECIMALS) for end in share.interval]}
