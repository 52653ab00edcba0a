"""Counting on a decision diagram, in floats or in fractions."""
