"""What is counted: a network, its rule for `fixed`, its prior, and the scores' definitions."""
