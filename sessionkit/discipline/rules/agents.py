"""Rules about what agents leave in the records."""
