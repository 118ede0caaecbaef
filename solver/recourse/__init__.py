"""`recourse`: reasons and advice for a table of people."""
