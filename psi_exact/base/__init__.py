"""What every other folder stands on: errors, budgets, arrays, parallel work and saving a file."""
