"""Carries out `run`, which takes a request through every mode, each in a new process.

`loop` turns each step that is due into a role or a stop, `roles` has agents play those roles, and `narrator`
tells the user.
"""
