"""Kernels that find the smallest tree for a function."""
