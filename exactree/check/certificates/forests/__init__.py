"""Checks a certificate of `prove` or `equivalent`."""
