# For pre-commit and prek: merge this into .pre-commit-config.yaml.
---
default_install_hook_types: [pre-commit, pre-push]
repos:
  # Where you got sessionkit.
  - repo: https://git.example.com/sessionkit.git
    rev: v0.3.0
    hooks:
      - id: sessionkit-check
      - id: sessionkit-gate
