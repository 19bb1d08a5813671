"""PerfZero: its flags as a suite, and a run as its folders and its BigQuery rows."""
