"""Minimising: its options, its results, and a function in integer form."""
