"""Lists trees by their cost: to find the best that obeys rules on the whole tree, or to count."""
