"""The smallest tree that is right on given rows."""
