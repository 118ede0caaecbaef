"""The automatic fit: it chooses whatever the caller left open, and then solves that problem."""
