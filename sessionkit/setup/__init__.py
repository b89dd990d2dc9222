"""Adopting sessionkit in a repository, checking that it works, and the demo."""
