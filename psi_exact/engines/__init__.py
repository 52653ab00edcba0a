"""Engines turn a network and a prior into scores. They know no scikit-learn."""
