"""Git's hooks: what they do, and how git comes to run them.

An *event* is one of git's hook names, such as `pre-push`.

- `commit` and `push` are what the hooks do.
- `install` adds them beside whatever a repository runs already.
- `routes` tells whether git would run them.
- Each way to add them has a module: `hook_files`, `config_hooks`, `husky`, `lefthook` and `shared_folder`.
- Every one of those ways leads to the same shell script, the *runner*, which starts Python. See `scripts`.
"""
