# A second check that a pull request cannot edit: under pull_request_target, GitHub takes this file, and the
# checkout with the Action in it, from a branch of the repository itself. It runs no checker and no contract.
name: sessionkit records

on: # zizmor: ignore[dangerous-triggers] Nothing from the pull request is checked out or run.
  pull_request_target:
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read

jobs:
  sessionkit:
    name: sessionkit records
    runs-on: ubuntu-latest
    # A skipped job counts as passed, so a merge queue does not wait for this one.
    if: github.event_name == 'pull_request_target'
    steps:
      # Never give this step a `ref`: the next one would then run the pull request's copy of the Action.
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: ./.github/actions/sessionkit
