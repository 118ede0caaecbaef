"""The brancher for few tests under a loss that is no count, which screens three levels at once."""
