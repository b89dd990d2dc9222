# A second required check, `sessionkit records`, that a pull request cannot edit: GitHub takes this file, and the
# checkout with the Action in it, from the default branch. It runs no checker and no contract.
name: sessionkit from the base

on: # zizmor: ignore[dangerous-triggers] Nothing from the pull request is checked out or run.
  workflow_run:
    workflows: [sessionkit]
    types: [completed]

permissions: {}

jobs:
  status:
    name: status
    runs-on: ubuntu-latest
    permissions:
      contents: read
      statuses: write # The check itself.
      pull-requests: read # The reviews.
      actions: read # Their runs.
    steps:
      # Never give this step a `ref`: the next one would then run the pull request's copy of the Action.
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/sessionkit
        with:
          command: status
