"""The published cases."""

import json
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError, require_choice, some
from psi_exact.validation.case import Case
from psi_exact.validation.case_format import VALUES_FORMAT, read_file
from psi_exact.validation.value_case import ValueCase

SUITE_VERSION = "3.0"  # rises whenever a case is added, removed or changed
DIAGNOSTIC = ("worked", "diagnostic-240")
NETWORKS, VALUES = "all", "values"  # the tags of the two kinds of case, which no method takes both of unasked

# An editable install cannot import a folder of data alone, so there it is found where it lies in the checkout.
_PACKAGE = Path(__file__).parent.parent
_FOLDER = _PACKAGE / "cases" if (_PACKAGE / "cases").is_dir() else _PACKAGE.parent / "datasets" / "cases"
_FOLDERS = {NETWORKS: _FOLDER, VALUES: _FOLDER / VALUES}

AnyCase = Case | ValueCase


def _paths(*kinds: str) -> dict[str, Path]:
    return {path.stem: path for kind in kinds for path in sorted(_FOLDERS[kind].glob("*.json"), key=lambda p: p.stem)}


def case_names(tag: str = NETWORKS) -> list[str]:
    """The suite's cases with this tag. "all" is those with a network, and "values" those of data valuation."""
    return list(_paths(tag)) if tag in _FOLDERS else _names([tag])


def _names(tags: Collection[str]) -> list[str]:
    tags_of = {
        name: {kind, *json.loads(path.read_bytes())["tags"]} for kind in _FOLDERS for name, path in _paths(kind).items()
    }
    for tag in tags:
        require_choice("A tag", tag, sorted(set().union(*tags_of.values())))
    return [name for name, own in tags_of.items() if own & set(tags)]


def tagged(tags: Collection[str]) -> list[AnyCase]:
    """The cases that have any of `tags`."""
    return list(map(load_case, _names(tags))) if tags else []


def read_case(path: Path) -> AnyCase:
    def of_its_kind(document: Any, name: str) -> AnyCase:
        has_values = isinstance(document, dict) and document.get("format") == VALUES_FORMAT
        return ValueCase(document, name) if has_values else Case(document, name)

    return read_file(path, of_its_kind)


def load_case(case: str | Path) -> Any:
    """A case of the suite by its name, or your own by its path. Stored values in your own are computed again."""
    if isinstance(case, Path) or case.lower().endswith(".json"):
        own = read_case(Path(case))
        if wrong := own.recheck():
            what = "network" if isinstance(own, Case) else "data"
            raise InputError(f'In {case}, the stored {some(wrong)} do not fit the {what}. Remove "exact" from it.')
        return own
    if case not in (paths := _paths(*_FOLDERS)):
        close = get_close_matches(case, paths)
        hint = f"Did you mean {some(close)}? " if close else ""
        raise InputError(f"The suite has no case {case!r}. {hint}`psi-exact bench --list` names them all.")
    return read_case(paths[case])
