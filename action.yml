name: sessionkit
description: Refuse a change that was not planned, claimed and validated as the repository's policy demands.
branding:
  icon: check-circle
  color: gray-dark

inputs:
  path:
    description: Where the repository is checked out, relative to the workspace.
    default: .
  python:
    description: A Python 3.11 or later for sessionkit itself. By default, one is found on the runner.
    default: ""
  token:
    description: Fetches the history that the checkout lacks, and reads reviews. Checkers are not given it.
    default: ${{ github.token }}
  command:
    description: >-
      `commands` runs the checkers, and `status` judges and sets the status. `gate` is the whole verdict in one job.
      `record` records merged pull requests. `prove` shows whether a pull request's tests notice it, with no policy.
    default: gate
  run:
    description: For `prove`, the command that runs the tests. By default, it is found.
    default: ""
  budget:
    description: For `prove`, how long it may take, such as 10m.
    default: ""

outputs:
  verdict:
    description: "`pass`, `refuse`, or `error` when the gate could not run."
    value: ${{ steps.judge.outputs.verdict || steps.write.outputs.verdict || 'error' }}
  json:
    description: The path of the verdict as JSON. Empty when there was nothing to judge, or the gate could not run.
    value: ${{ steps.judge.outputs.json }}
  sarif:
    description: The path of the verdict as SARIF. Empty when `json` is.
    value: ${{ steps.judge.outputs.sarif }}

runs:
  using: composite
  steps:
    # sessionkit gets its own environment, off the PATH, so that checkers keep the project's Python.
    - id: install
      name: Install sessionkit
      shell: bash
      env:
        ASKED_PYTHON: ${{ inputs.python }}
        COMMAND: ${{ inputs.command }}
      run: |
        case "$COMMAND" in gate | commands | prove | status | record) ;; *)
          echo "::error title=sessionkit::The input 'command' is gate, commands, prove, status or record."
          exit 2
        esac
        # A vendored copy is a wheel beside this file. Otherwise this folder is the source tree.
        source="$(cd "$GITHUB_ACTION_PATH" && pwd)"
        for wheel in "$source"/*.whl; do
          if [ -f "$wheel" ]; then source="$wheel"; fi
        done
        home="$(mktemp -d "$RUNNER_TEMP/sessionkit.XXXXXX")"
        candidates=(python3 python python3.{14,13,12,11} "${RUNNER_TOOL_CACHE:-}"/Python/3.*/*/{bin/python,python.exe})
        if [ -n "$ASKED_PYTHON" ]; then candidates=("$ASKED_PYTHON"); fi
        fits='import sys, ensurepip; sys.exit(sys.version_info < (3, 11) or sys.implementation.name != "cpython")'
        for candidate in "${candidates[@]}"; do
          if "$candidate" -I -c "$fits" 2>/dev/null && "$candidate" -I -m venv "$home/venv"; then break; fi
        done
        python="$home/venv/bin/python"
        if [ ! -e "$python" ]; then python="$home/venv/Scripts/python.exe"; fi
        if [ ! -e "$python" ]; then
          echo "::error title=sessionkit::Found no Python 3.11 or later. Install one, and name it in the input 'python'."
          exit 2
        fi
        # The project's files and its settings for pip must not affect this installation.
        cd "$home"
        unset PYTHONPATH PIP_CONSTRAINT PIP_PREFIX PIP_REQUIRE_HASHES PIP_TARGET PIP_USER
        "$python" -I -m pip install --quiet --disable-pip-version-check --no-compile "$source"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    # This is a step of its own, so that the token is gone before any checker starts.
    - id: fetch
      name: Fetch what the checkout lacks
      if: inputs.command != 'status' && inputs.command != 'record'
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        SESSIONKIT_PYTHON: ${{ steps.install.outputs.python }}
        SESSIONKIT_TOKEN: ${{ inputs.token }}
        SESSIONKIT_COMMAND: ${{ inputs.command }}
      run: |
        "$SESSIONKIT_PYTHON" -I -X utf8 -m sessionkit.forges.github fetch

    - id: judge
      name: Run the commands
      if: inputs.command != 'status' && inputs.command != 'record'
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        SESSIONKIT_PYTHON: ${{ steps.install.outputs.python }}
        SESSIONKIT_COMMAND: ${{ inputs.command }}
        SESSIONKIT_RUN: ${{ inputs.run }}
        SESSIONKIT_BUDGET: ${{ inputs.budget }}
      run: |
        "$SESSIONKIT_PYTHON" -I -X utf8 -m sessionkit.forges.github "$SESSIONKIT_COMMAND"

    # These run nothing from the repository, so their job may have a token that writes.
    - id: write
      name: Judge, or record
      if: inputs.command == 'status' || inputs.command == 'record'
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        SESSIONKIT_PYTHON: ${{ steps.install.outputs.python }}
        SESSIONKIT_TOKEN: ${{ inputs.token }}
        SESSIONKIT_COMMAND: ${{ inputs.command }}
      run: |
        "$SESSIONKIT_PYTHON" -I -X utf8 -m sessionkit.forges.github "$SESSIONKIT_COMMAND"
