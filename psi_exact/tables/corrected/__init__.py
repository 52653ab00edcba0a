"""The training file again, in its own format, with only the corrected labels changed."""
