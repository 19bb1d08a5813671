"""A plain table of results, which any tool or spreadsheet can write."""
