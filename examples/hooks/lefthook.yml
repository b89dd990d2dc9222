# Merge this into lefthook.yml. Everyone needs sessionkit on PATH.
---
pre-commit:
  commands:
    sessionkit:
      run: sessionkit hook pre-commit
pre-push:
  commands:
    sessionkit:
      # lefthook skips a command with no files, as for a tag or a rewind.
      files: echo lefthook.yml
      run: "sessionkit hook pre-push '{1}' # {files}"
      use_stdin: true
