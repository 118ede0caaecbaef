"""Learners that grow a tree from the top, and the influences that guide them."""
