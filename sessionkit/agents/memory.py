"""Names the stores in which agents' hooks remember things between calls.

Each is a folder in `.git/sessionkit/agents`, so its name and the shape of its values are kept across
releases. A *caller* is a tool's own id for a main agent or a subagent, written `TOOL:ID`. A *conversation* is
the same for a main agent together with its subagents. A *context* is the name that ledger lines carry.
"""

# By caller.
ORIGINS = "origins"  # Its context.
SETTLED = "settled"  # That its origin has been worked out, and needs no second look.
FORKS = "forks"  # It is a fork whose parent is not known yet. The value is the likely parent, or empty.
CLAIMED = "claimed"  # That it has run `claim` or `handoff`, and has not been allowed to stop since.
COMPACTING = "compacting"  # When its tool last announced a compaction that we acted on.
COMPACTED = "compacted"  # That it was compacted, and has not been given the brief since.
EDITABLE = "editable"  # The paths that it may edit, with the sessions that were open when that was checked.
REPORTED = "reported"  # The tokens, by model, that its receipts have counted so far.

# By conversation.
CONVERSATIONS = "conversations"  # Its tool's process, and why it ended.
FORKERS = "forkers"  # The caller that last asked for a forked subagent.
LANES = "lanes"  # The models that the policy allows its subagents.
STATES = "states"  # A digest of the work tree at its last stop.
UNCLAIMED = "unclaimed"  # The unclaimed files at its start, and those that it has been told about.

# By context.
HOSTS = "hosts"  # The conversation that it last spoke in.
SPAWNED = "spawned"  # The caller that runs in the process which sessionkit started under this name.
LEFT_OPEN = "cushioned"  # The stream, mode and lens of the session that it left open, and that we ended.

# By something else.
LATEST = "latest"  # By tool: the caller that last ran sessionkit.
STOPS = "stops"  # By session: how its agent's attempts to stop went.
TOLD = "told"  # By conversation and message: that the user has heard of this failure.
GRANTED = "granted"  # By work tree: the permissions that `install --allow` added.
DROPPED = (
    "dropped"  # By stream and mode: what `run` did not take from the last role, for the next one to hear.
)
