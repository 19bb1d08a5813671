"""The client that puts load on an OpenAI-style API. It is a process of its own in each trial."""
