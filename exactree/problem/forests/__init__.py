"""Questions about whole forests: their options and results."""
