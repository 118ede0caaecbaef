"""One job on many workers, real and simulated."""
