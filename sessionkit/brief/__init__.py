"""This package reads streams for the person or agent who takes them up. It writes no records.

`overview` finds the streams, `cards` says whose turn each is, `focus` picks one, and `direction` words its
next step. `frame` gathers those for `brief`, and `assignment` does the like for `start`. `log`, `why`,
`review` and `board` each serve one more command.
"""
