"""What the readers and the writers of other formats have in common."""
