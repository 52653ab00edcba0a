"""`prior="auto"`: how likely each label is to be wrong, learnt from the data."""
