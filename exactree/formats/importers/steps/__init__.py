"""The steps between raw columns and a model's trees, folded into the trees' tests."""
