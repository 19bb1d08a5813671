"""The kinds of benchmark. Each is one folder or file here, and fills the interface in base.py."""
