"""A tree in other shapes: with binary tests only, and as a picture."""
