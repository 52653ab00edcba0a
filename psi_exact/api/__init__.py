"""The calls that Python users make, and the results that they get."""
