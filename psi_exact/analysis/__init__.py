"""From scores to findings: the result's tables, the ranking, verdicts, repairs and checks."""
