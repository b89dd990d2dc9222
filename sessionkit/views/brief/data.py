"""The brief as JSON. schemas/brief.schema.json describes it."""

from dataclasses import asdict
from typing import Any

from sessionkit.discipline.modes import MODES
from sessionkit.discipline.policy import Policy
from sessionkit.insight.actions import OUTCOMES
from sessionkit.insight.board import Card
from sessionkit.insight.frame import Frame
from sessionkit.insight.lessons import last_handed_off
from sessionkit.views.brief import LEDGER_LINES, state_words
from sessionkit.views.brief.parts import procedure_data
from sessionkit.views.log import line_data


def frame_data(policy: Policy, found: Frame) -> dict[str, Any]:
    card, git, shipped = found.focus, found.git, found.shipped
    return {
        "focus": card_data(policy, card) if card else None,
        "next_action": asdict(found.action),
        "why_now": found.why_now,
        "constraints": [asdict(each) for each in found.constraints],
        "recalled": [asdict(item) for item in found.recalled],
        "resume": {"first": found.first, "remember": found.remember},
        "procedures": [procedure_data(each) for each in found.procedures],
        "git": {
            "branch": git.branch,
            "head": git.head,
            "target": {"name": git.target, "ahead": git.ahead, "behind": git.behind},
            "upstream": git.status.upstream
            and {"name": git.status.upstream, "ahead": git.status.ahead, "behind": git.status.behind},
            "uncommitted": git.status.uncommitted,
            "operation": git.operation,
        },
        "shipped": shipped
        and {"stream": shipped.name, "title": shipped.header.title, "at": last_handed_off(shipped)},
        "gate": found.gate,
        "correction": found.correction and line_data(policy, *found.correction),
        "ledger": {
            "lines": [line_data(policy, card.stream, line) for line in found.lines[-LEDGER_LINES:]]
            if card
            else [],
            "earlier": max(0, len(found.lines) - LEDGER_LINES),
            "withheld": found.withheld,
            "uncommitted": found.uncommitted_lines,
        },
        "other_streams": len(found.cards) - bool(card),
    }


def card_data(policy: Policy, card: Card) -> dict[str, Any]:
    mode, header = card.mode, card.stream.header
    return {
        "stream": card.stream.name,
        "title": header.title,
        "state": state_words(policy, card),
        "mode": mode,
        "mode_name": mode and policy.word_for(mode),
        "role": mode and MODES[mode].role,
        "outcome": OUTCOMES[mode] if mode else f"the change, landed on {header.target}",
        "turn": card.turn,
        "is_your_turn": card.is_mine and not card.blockers,
        "deadline": card.timing.deadline,
        "priority": card.timing.priority,
        "waits_for": card.blockers,
        "poc": header.poc,
    }
