# warning: summary says "as discussed", and the reader has only this handoff.
summary: Uploads are flaky, as discussed.
possibilities: [Add retries]
tensions: []
unknowns: []
frames: []
