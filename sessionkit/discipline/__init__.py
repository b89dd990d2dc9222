"""This package holds the modes, the records, the fold and the rules.

It is pure: it uses no git, files, clock or YAML.
"""
