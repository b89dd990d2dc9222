"""Every call to git, as typed functions. Nothing else builds a git command line."""
