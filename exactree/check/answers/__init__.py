"""The independent check of answers. It shares no code with the engines."""
