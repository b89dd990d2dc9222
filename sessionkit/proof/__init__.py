"""This package answers one question, in any language: do a change's tests notice the change?

Start at `prover`, which says what is run and what follows from it. `sorting` tells tests from code, `breaks`
makes small faults in the changed lines, `bench` runs a command on each variant, and `failures` says what a
red run means.
"""
