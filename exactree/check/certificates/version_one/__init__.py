"""The evidence from search that version 1 of the format has. No release writes it any more."""
