"""The commands for people who check their own implementation."""

from typing import Any

COMMANDS: tuple[Any, ...] = ()
