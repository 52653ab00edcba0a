"""Monte Carlo estimates."""
