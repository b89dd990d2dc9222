# For pre-commit and prek: merge this into .pre-commit-config.yaml.
---
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: https://git.example.com/sessionkit.git # Where you got sessionkit.
    rev: v0.1.0
    hooks:
      - id: sessionkit-check
      - id: sessionkit-gate
