"""Which code a trial runs: the folder that it runs in, and edits to the files there."""
