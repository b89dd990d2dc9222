# Merge this into .gitlab-ci.yml, and turn on "Pipelines must succeed".
---
sessionkit:
  # It also needs whatever your checkers need.
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    # Where you got sessionkit, at a tag or a commit.
    SESSIONKIT_SOURCE: git+https://git.example.com/sessionkit.git@v0.3.0
  before_script:
    # An environment of its own, so that checkers keep the project's Python.
    - tools=$(mktemp -d)
    - python3 -m venv "$tools"
    - $tools/bin/pip install --quiet "$SESSIONKIT_SOURCE"
  script:
    - target=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
    # In a fork's pipeline, origin is the fork, whose policy must not judge.
    - url=$(git remote get-url origin)
    - home=${url%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git
    - git config remote.upstream.url "$home"
    - git config remote.upstream.fetch "+refs/heads/*:refs/remotes/upstream/*"
    - git fetch upstream
    - $tools/bin/sessionkit gate --base "refs/remotes/upstream/$target"
