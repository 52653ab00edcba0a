"""The published cases."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from psi_exact.base.errors import InputError, require_choice, some
from psi_exact.validation.case import Case

SUITE_VERSION = "2.0"  # rises whenever a case is added, removed or changed
DIAGNOSTIC = ("worked", "diagnostic-240")

# An editable install cannot import a folder of data alone, so there it is found where it lies in the checkout.
_PACKAGE = Path(__file__).parent.parent
_FOLDER = _PACKAGE / "cases" if (_PACKAGE / "cases").is_dir() else _PACKAGE.parent / "datasets" / "cases"


def case_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.json"))


def tagged(tags: Collection[str]) -> list[Case]:
    """The cases that have any of `tags`. Every case has the tag "all"."""
    names = case_names() if tags else []
    tags_of = {name: {"all", *json.loads((_FOLDER / f"{name}.json").read_bytes())["tags"]} for name in names}
    known = sorted(set().union(*tags_of.values()))
    for tag in tags:
        require_choice("A tag", tag, known)
    return [load_case(name) for name in names if tags_of[name] & set(tags)]


def load_case(case: str | Path) -> Case:
    """A case of the suite by its name, or your own by its path. Stored values in your own are computed again."""
    if isinstance(case, Path) or case.lower().endswith(".json"):
        own = Case.read(case)
        if wrong := own.recheck():
            raise InputError(f'In {case}, the stored {some(wrong)} do not fit the network. Remove "exact" from it.')
        return own
    if case not in case_names():
        close = get_close_matches(case, case_names())
        hint = f"Did you mean {some(close)}? " if close else ""
        raise InputError(f"The suite has no case {case!r}. {hint}`psi-exact bench --list` names them all.")
    return Case.read(_FOLDER / f"{case}.json")
