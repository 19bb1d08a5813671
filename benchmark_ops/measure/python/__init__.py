"""Users' own Python benchmarks: functions, and PerfZero's classes."""
