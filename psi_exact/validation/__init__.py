"""Checking other implementations against the exact scores."""
