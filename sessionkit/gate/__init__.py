"""Gathers what the rules need to judge a change, and runs its commands."""
