"""Applies the gate's rules inside coding agents, and starts such agents.

A *tool* is an agent's program, such as Claude Code, and `tools/` has an adapter for each. The rest is the
same for all: `hook` answers their events, `install` wires those up, and `launch` starts an agent.
"""
