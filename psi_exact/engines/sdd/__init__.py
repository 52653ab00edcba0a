"""Counting with PySDD."""
