"""Verdicts and results, for terminals, workflows, code scanning and job summaries."""
