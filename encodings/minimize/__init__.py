"""Formulas for minimising."""
