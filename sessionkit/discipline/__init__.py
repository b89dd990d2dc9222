"""Modes, records, the fold and the rules. Pure: no git, files, clock or YAML."""
