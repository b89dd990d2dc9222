"""Git hooks: what they do, and how they come to be run."""
