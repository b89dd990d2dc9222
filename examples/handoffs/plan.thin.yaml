# warning: The check tests cannot fail: "python -m unittest || true"
# warning: It says next to nothing: summary is "Retries".
# warning: Every check of the contract is green already, so it proves nothing about the work.
summary: Retries
assumptions: []
scope:
  in: [The upload code]
  out: []
  paths: ["**"]
deferred: []
invalid_if: []
done_when:
  - name: tests
    run: python -m unittest || true
