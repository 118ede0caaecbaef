"""The verbs that minimise a model, and their engines."""
