# warning: The evidence for F1 only repeats it. Give an input, a command or a line.
summary: One problem with retries.
examined: [The code]
findings:
  - what: Retries are broken.
    evidence: The retries are broken.
    disposition: fix
