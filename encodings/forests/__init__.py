"""Questions about whole forests as formulas."""
