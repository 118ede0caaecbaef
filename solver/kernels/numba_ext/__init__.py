"""What kernels need and Numba lacks: vectors, structs, atomics and a cache by content."""
