# The gate's problems in code scanning, as well as in the job. For .github/workflows/sessionkit.yml.
name: sessionkit

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  sessionkit:
    name: sessionkit
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read # The reviews.
      actions: read # Their runs. In a private repository, the upload needs it too.
      security-events: write # Only for the upload.
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - id: gate
        uses: ./.github/actions/sessionkit
      - if: ${{ !cancelled() && steps.gate.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@5d4e8d1aca955e8d8589aabd499c5cae939e33c7 # v4.31.9
        with:
          sarif_file: ${{ steps.gate.outputs.sarif }}
          category: sessionkit
