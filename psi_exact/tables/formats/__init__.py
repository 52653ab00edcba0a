"""Each file format, as numbered rows of text."""
