summary: Retry failed uploads with a capped backoff.
assumptions:
  - The storage API treats a repeated PUT as the same upload.
scope:
  in: [Retrying on timeouts and on 503]
  out: [Resuming a partial upload]
  paths: [src/upload/**, tests/**]
deferred:
  - Making the cap a setting, until someone asks.
invalid_if:
  - A repeated PUT is billed twice.
rejected:
  - what: A background worker
    why: It needs a broker that we do not run.
done_when:
  - name: retries-are-capped
    run: python -m unittest tests.test_retry
  - name: log-line-is-readable
    manual: The retry log line names the file and the attempt.
