"""The commands on a user's own tables: `explain`, `review` and `compare`."""
