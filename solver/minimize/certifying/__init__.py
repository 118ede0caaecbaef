"""The certificate of an answer of `minimize` or `decide`."""
