"""The brancher for few tests, which counts the rows that pass each pair of them."""
