"""What `recourse` is asked and answers, and the values that a person may take."""
