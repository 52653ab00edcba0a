"""The joint law of the labels: independent, or with causes that they share."""
