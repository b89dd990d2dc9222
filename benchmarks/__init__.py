"""This package times sessionkit beside its peers. Run `python -m benchmarks` at the top of a checkout."""
