# warning: The claims only copy the plan. The validator needs to know what was built.
summary: Retry failed uploads with a capped backoff.
does: [Retrying on timeouts and on 503]
does_not: []
scope: uploads
