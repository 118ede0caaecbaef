"""The command line. A verb's command derives from the table of verbs; any other has a file."""
