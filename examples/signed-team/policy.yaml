format: 2
small_change: 30
fresh_context:
  validator: person # Nobody validates a change that they wrote.
signatures: {} # Findings and overrides are signed by a key in .sessionkit/allowed_signers.
operators: [reviewer@example.com]
