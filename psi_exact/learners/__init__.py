"""The user's estimator and data: taken apart, checked and refitted."""
