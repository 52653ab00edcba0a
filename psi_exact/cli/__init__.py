"""The `psi-exact` command."""
