"""The padding that `predict` takes off a cell, which an export has to list."""

# What `str.strip` takes off. Unicode has no white space past U+3000.
BLANKS = "".join(letter for letter in map(chr, range(0x3001)) if letter.isspace())
