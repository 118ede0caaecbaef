"""All that checks an answer or a certificate. It shares nothing with the solvers."""
