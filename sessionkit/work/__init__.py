"""This package holds all that changes a stream.

A command gets a `Workspace`, which is the checked-out branch as its caller sees it, and adds records to a
`Changeset`. That judges them by the gate's rules, and then commits them or keeps them pending.
"""
