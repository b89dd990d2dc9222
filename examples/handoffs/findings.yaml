summary: Retrying works, but a retry sends an empty body.
examined:
  - The diff, and a 10 MB upload against a server that fails once.
  - The log line, which reads well.
findings:
  - what: The file is not rewound before a retry.
    evidence: After one 503 the server stored 0 bytes, and the client reported success.
    disposition: fix
  - what: The backoff has no jitter.
    evidence: retry.py sleeps for exactly 2 ** attempt seconds. With our 40 clients that is harmless.
    disposition: accept
confirmed: [log-line-is-readable]
