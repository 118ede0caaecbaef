"""The verbs about whole forests, and their engines."""
