"""Every command, in the groups that `--help` shows. Each has a module of the same name beside this one."""

GROUPS = {
    "every day": {
        "brief": "where the work stands and what to do next",
        "start": "open a session and print its brief",
        "note": "log a note, decision, question or correction",
        "handoff": "write and seal the handoff that ends this session",
        "claim": "one-line claims for the work as committed",
        "accept": "a one-line validation that found nothing",
        "finding": "a one-line validation with one thing to fix",
        "done": "run the contract now",
        "end": "end the session without changing mode",
    },
    "changing course": {
        "widen": "add paths to the plan's scope",
        "refuse": "return a handoff as insufficient",
        "back": "go back to an earlier mode",
        "override": "collapse a boundary or waive a checker, in an emergency",
        "schedule": "set a stream's deadline, its priority and what it waits for",
        "drop": "abandon a stream",
        "restore": "put back records that were edited or removed",
    },
    "checking and reading": {
        "gate": "judge a push or a merge",
        "check": "validate records and transitions",
        "log": "show the ledger",
        "why": "the decisions behind a file or a line",
        "explain": "a rule and its cure",
        "audit": "what reached the protected branch, and how",
        "report": "how the discipline is going",
    },
    "setting up": {
        "demo": "take one fix through the modes in a scratch repository",
        "init": "write a policy and install the hooks",
        "install": "install git, server or agent hooks",
        "uninstall": "remove what install added",
        "doctor": "check that the installation works",
        "completion": "print a completion script for a shell",
        "hook": "the entry point that git and agents call",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}
