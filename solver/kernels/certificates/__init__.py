"""Reads the steps of a certificate out of what a search has left in its memo."""
