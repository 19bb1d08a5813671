"""Users' own Python benchmarks: finding them, and running them."""
