"""Holding a gray box to real refits, and turning it into a rule in whole numbers."""
