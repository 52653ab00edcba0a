"""Counting a threshold from the distribution of its sum."""
