"""`run`: taking a request through every mode, each in a new process."""
