"""The subagents that one conversation may start with no look at the policy, which is slow to read."""

from __future__ import annotations

from sessionkit.hosts.agents.events import Event, Subagent
from sessionkit.hosts.agents.place import Place
from sessionkit.store.contexts import Shelf

TYPE_CHECKING = False  # Hooks import this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from sessionkit.discipline.policy import Lanes


def remember_lanes(event: Event, place: Place, lanes: Lanes | None) -> None:
    known = {"mark": place.policy_mark(), "models": lanes.models if lanes else None}
    Shelf(place.state_dir, "lanes").put(event.session, known)


def is_plainly_lawful(event: Event, place: Place, subagent: Subagent) -> bool:
    known = Shelf(place.state_dir, "lanes").get(event.session)
    if not known or known["mark"] != place.policy_mark():
        return False
    return known["models"] is None or (subagent.model in known["models"] and not subagent.is_fork)
