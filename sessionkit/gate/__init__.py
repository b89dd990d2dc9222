"""This package finds a change's base, works out what covers its edits, and gathers the facts for a verdict.

Begin with `judge`, which every host calls, and `assessment`, which the commands share with it.
"""
