"""Networks whose roots are the differences between two versions of a training set."""
