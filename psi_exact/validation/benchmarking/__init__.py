"""Running methods on the suite, beside the baselines, and the tables and plots of those runs."""
