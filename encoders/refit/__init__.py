"""Encoders that are exact for refits of the model."""
