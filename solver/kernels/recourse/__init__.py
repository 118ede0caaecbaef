"""Kernels for `recourse`, which build on the search for the nearest point."""
