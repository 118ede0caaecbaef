"""Make certificates: derive a known bound again, by rules that the verifier has."""
