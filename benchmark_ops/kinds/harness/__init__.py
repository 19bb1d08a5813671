"""What the kinds `asv`, `pytest` and `google_benchmark` share. It is no kind itself."""
