"""Cross-validation: the folds, the scores on held-out rows, and the CART to compare with."""
