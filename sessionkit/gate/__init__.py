"""The base, the change, its coverage, and the facts that the rules need for a verdict."""
