"""This package judges and records pull requests on a forge, which is a service such as GitHub or Gitea.

Start at `forge.py`, which says what a forge must tell, and at `reading.py`, which turns that into records.
"""
