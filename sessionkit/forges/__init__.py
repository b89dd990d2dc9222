"""A package for each service that hosts pull requests."""
