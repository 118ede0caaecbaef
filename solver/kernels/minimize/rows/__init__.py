"""Decides whether some rows need a tree of a given size."""
