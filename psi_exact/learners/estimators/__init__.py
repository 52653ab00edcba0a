"""The caller's estimator: its parts, its seeds, the libraries' own ways, and whether it was fitted on this data."""
