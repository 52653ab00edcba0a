"""The library's messages name Python arguments, where this user needs flags."""

import shlex
from argparse import Namespace
from collections.abc import Callable, Mapping

from psi_exact.base.errors import Option

RENAMED = {"n_jobs": "jobs", "random_state": "seed", "cv": "folds", "types": "type", "groups": "group"}


def speller(arguments: Namespace) -> Callable[[Option], str]:
    """Spells an option as the command that got `arguments` takes it."""

    def spell(option: Option) -> str:
        name, value = RENAMED.get(option.name, option.name), option.value
        if not hasattr(arguments, name) and not hasattr(arguments, f"no_{name}"):
            return f"{option} (in Python only)"
        flag = name.replace("_", "-")
        if value is None or isinstance(value, bool):
            return f"--no-{flag}" if value is False else f"--{flag}"
        if isinstance(value, Mapping):
            value = [f"{key}={item}" for key, item in value.items()]
        return " ".join(
            f"--{flag} {shlex.quote(str(item))}" for item in (value if isinstance(value, list) else [value])
        )

    return spell
