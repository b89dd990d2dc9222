"""This package renders verdicts, handoffs and diffs for terminals, workflows, code scanning and summaries."""
