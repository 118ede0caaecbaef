"""The certificate of a fit: its problem written down, and its bound read from the memo."""
