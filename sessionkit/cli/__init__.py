"""This package is the command line. It has a module for each group of commands, loaded when one of them runs.

For a command NAME, `configure_NAME` declares its arguments. `run_NAME` has another package do the work,
prints the result, and returns the exit status. `commands.py` lists them all, and `main.py` is the way in.
"""
