"""Runs a command on exactly one commit, whatever state the user's work tree is in.

`commands` is the way in. `runs` decides where each command runs, `places` prepares that place, `process` runs
the command, and `watch` tells whether any file was written meanwhile.
"""
