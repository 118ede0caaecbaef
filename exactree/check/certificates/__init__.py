"""The verifier: it checks certificates, and uses nothing of the engines or the encodings."""
