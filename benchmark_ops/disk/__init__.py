"""This machine's folders: where they are, building one once, and running out of room."""
