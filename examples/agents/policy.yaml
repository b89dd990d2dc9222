# One developer, and coding agents that do the typing.
format: 2
protect: [main]
exempt: ["*.md"]
small_change: 30
checkers:
  - name: tests
    run: sh test.sh
fresh_context:
  validator: session  # A fresh agent context may validate its user's work.
