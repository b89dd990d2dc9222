"""Thin adapters for whatever calls the gate: git, hook managers, GitHub and coding agents."""
