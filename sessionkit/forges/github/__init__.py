"""The GitHub Action, and the workflow that calls it."""
