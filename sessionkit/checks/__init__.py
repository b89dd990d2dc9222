"""Running a command on exactly one commit."""
