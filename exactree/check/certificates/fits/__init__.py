"""Checks a certificate of a fit: its table, its tree, and the steps that lead to its bound."""
