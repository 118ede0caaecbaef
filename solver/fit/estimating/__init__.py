"""What is estimated before a fit: a teacher's predictions, and the scores of a policy."""
