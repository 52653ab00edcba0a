"""An argument parser that drops no file, column or method that was given."""

import argparse
from typing import Any


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _Once)


class _Once(argparse.Action):
    """Who names two files or columns means both, so that is refused. A later number overrules an earlier one."""

    def __call__(self, parser: Any, arguments: argparse.Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(arguments, self.dest)
        if earlier not in (self.default, value) and not isinstance(value, int | float):
            raise argparse.ArgumentError(self, f"is given twice, as {earlier} and as {value}, but takes only one")
        setattr(arguments, self.dest, value)
