"""A result as a page, a plot or a notebook display."""
