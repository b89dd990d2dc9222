summary: About 2% of uploads fail, nearly all on a timeout or a 503 that would succeed seconds later.
possibilities:
  - Retry in the client, with a backoff.
  - Hand failed uploads to a background worker.
tensions:
  - Every retry keeps the user waiting, and every failure makes them start again.
unknowns:
  - Whether the storage API bills a repeated PUT twice.
frames:
  - The network is unreliable, so the client must cope.
  - The storage service is overloaded, so retries may make things worse.
context:
  - The figures are from last week's upload.log, filtered on "status=".
