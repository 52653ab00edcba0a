"""The commands on solved cases: `bench`, `validate` and `export`."""
