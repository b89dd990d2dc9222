format: 2
small_change: 30
exempt: ["*.md"]
checkers: # Each runs only when its paths change.
  - {name: web, run: sh web/test.sh, paths: [web/**]}
  - {name: api, run: sh api/test.sh, paths: [api/**]}
lenses: # Each holds the merge until someone has validated through it.
  - {name: security, paths: [api/auth/**]}
  - {name: accessibility, paths: [web/**]}
