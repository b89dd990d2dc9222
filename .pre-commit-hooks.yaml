---
- id: sessionkit-check
  name: sessionkit check
  description: Checks the staged records, and holds read-only roles to that.
  entry: sessionkit hook pre-commit --from-pre-commit
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
- id: sessionkit-gate
  name: sessionkit gate
  description: Runs the gate on the ref that is being pushed.
  entry: sessionkit hook pre-push --from-pre-commit
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
- id: sessionkit-prove
  name: sessionkit prove
  description: Shows whether the tests notice what is being pushed. It needs no policy.
  entry: sessionkit prove
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
