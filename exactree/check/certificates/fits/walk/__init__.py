"""The proof of a bound under rules: a walk through every tree that could be below it."""
