# Red commands, weakened tests and changes to the gate in code scanning too. For .github/workflows/sessionkit-commands.yml.
name: sessionkit commands

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read

jobs:
  commands:
    name: sessionkit commands # The judge finds the result by this name. Do not require it.
    # Of all edits, only a new target calls for another run.
    if: github.event.action != 'edited' || github.event.changes.base
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read # In a private repository, the upload needs it.
      security-events: write # Only for the upload.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - id: gate
        uses: ./.github/actions/sessionkit
        with:
          command: commands
      - if: ${{ !cancelled() && steps.gate.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@5d4e8d1aca955e8d8589aabd499c5cae939e33c7 # v4.31.9
        with:
          sarif_file: ${{ steps.gate.outputs.sarif }}
          category: sessionkit
