"""Checks a certificate of `minimize` or `decide`."""
