"""This package is the GitHub Action, and the code that writes the workflows which call it.

`action.py` has the steps that run on GitHub, and `workflow.py` is `init --github` and `--gitea`. GitHub's API
is asked by `forges/github_api.py`.
"""
