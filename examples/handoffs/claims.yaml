summary: An upload is now tried up to three times, one and then two seconds apart.
does:
  - Retries on a timeout and on 503.
  - Logs the file and the attempt before each retry.
does_not:
  - Retry on 429, which the storage API never sends.
scope: src/upload/retry.py. Downloads use another client and are unchanged.
tentative:
  - I tried timeouts only against a local server.
