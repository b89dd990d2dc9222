"""This package looks back at a protected branch: what landed, how, and what the discipline cost."""
