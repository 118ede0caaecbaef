"""Formulas for fitting."""
