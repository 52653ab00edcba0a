"""From per-class sums, or from a table of all worlds, to a diagram."""
