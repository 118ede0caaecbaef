"""Fitting: its options, its results, and a table in integer form."""
