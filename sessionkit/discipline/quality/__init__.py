"""Whether a handoff says anything, by plain rules."""
