"""The morning page: one HTML file with its data, its charts and its script inside."""
