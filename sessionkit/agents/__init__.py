"""Coding agents: one core, and a thin adapter for each tool."""
