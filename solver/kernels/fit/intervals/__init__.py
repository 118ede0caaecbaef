"""The brancher for many thresholds, which sweeps the sorted rows."""
