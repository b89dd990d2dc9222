"""What a clone keeps for itself in .git/sessionkit, and safe ways to write files. None of it is committed."""
