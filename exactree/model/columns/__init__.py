"""From the raw values of a column to a feature and its codes."""
