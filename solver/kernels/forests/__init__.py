"""Searches for a point of a grid at which sums of trees reach their goals."""
