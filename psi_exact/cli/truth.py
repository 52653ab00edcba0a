"""The commands for people who check their own implementation."""

from psi_exact.cli import bench, export, validate

COMMANDS = (validate, bench, export)
