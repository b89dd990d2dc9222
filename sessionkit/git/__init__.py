"""Every call to git, as typed functions. Nothing outside this package builds a git command line.

A *version* of a path is its file mode and object id, as in "100644 e69de29...", or `ABSENT`.
"""
