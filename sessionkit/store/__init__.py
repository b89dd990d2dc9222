"""This package reads and writes sessionkit's files: records, the policy and guidance, and their schemas."""
