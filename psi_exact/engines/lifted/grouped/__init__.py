"""Counting a threshold whose rows come in groups. `joint.py` chooses between two ways."""
