"""What every verb runs under: limits, the board, the race and child processes."""
