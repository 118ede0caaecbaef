"""The verbs that fit a table, and their engines."""
