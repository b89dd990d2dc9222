"""A git-native gate: work is planned, built and validated before it lands."""

__version__ = "0.1.0"
