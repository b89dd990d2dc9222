format: 2
small_change: 30
fresh_context:
  validator: person
operators: [on-call@example.com] # Read from the base, so a change cannot add its own author.
checkers:
  - {name: syntax, run: sh -n checkout.sh}
  - {name: bank-sandbox, run: sh sandbox.sh}
