"""A network as plain JSON, and back. In a file, classes are numbered in their order, never as values."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, require_choice, some
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.priors import as_fractions, by_class, by_value, class_table, in_doubt, read_prior
from psi_exact.networks.rules.diagram import Diagram, reduced
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.rules.rule import Rule
from psi_exact.networks.rules.threshold import Threshold, exact_integers
from psi_exact.validation.recipes import Recipe

FORMAT, VALUES_FORMAT = "psi-exact-case", "psi-exact-values"
# A case is written in the first version that can hold it, so that more readers open it.
VERSIONS = VERSION, RESIDUAL_VERSION, CAUSE_VERSION = 1, 2, 3
RECIPE_VERSION, RECIPE = 3, {"kind": "refit"}
PROBLEM = ("classes", "observed", "prior", "cause", "groups", "network")
ABOUT = ("name", "description", "tags", "credit", "exact_for", "rival", "resolution", "data")
KEYS = ("format", "version", *ABOUT, *PROBLEM, "sha256", "exact")
T = TypeVar("T")


def checksum(document: Mapping[str, Any]) -> str:
    keys = (*PROBLEM, "data") if document.get("network", RECIPE) == RECIPE else PROBLEM
    problem = {key: document[key] for key in keys if key in document}
    return hashlib.sha256(json.dumps(problem, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def read_file(path: Path, make: Callable[[Any, str], T]) -> T:
    try:
        return make(_parsed(path.read_bytes()), path.stem)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a valid case. {error}") from None


def _parsed(text: bytes) -> Any:
    """JSON in which no object repeats a key: readers disagree on which of the two counts."""

    def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
            raise InputError(f"It has the key {some(repeated)} more than once.")
        return dict(pairs)

    return json.loads(text, object_pairs_hook=unrepeated)


def json_text(value: Any, indent: str = "") -> str:
    """A line for each key, and each list on one line."""
    if not isinstance(value, Mapping) or not value:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    lines = [f"{indent} {json.dumps(key)}: {json_text(item, indent + ' ')}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def least_version(network: Network, law: SharedCause) -> int:
    if network.groups or not law.is_independent:
        return CAUSE_VERSION
    return RESIDUAL_VERSION if network.rule.residuals else VERSION


def written_problem(network: Network, law: SharedCause) -> dict[str, Any]:
    """`law` holds fractions."""
    observed = network.observed
    described: dict[str, Any]
    if rule := network.rule.plain_threshold:
        weights = np.zeros(network.prior.shape, dtype=rule.weights.dtype)
        weights[:, rule.rows] = rule.weights
        table = weights[1] if len(weights) == 2 else by_class(weights, observed).T
        described = {"kind": "threshold", "threshold": int(rule.threshold), "weights": table.tolist()}
        for residual in network.rule.residuals:
            described["residual"] = _written_residual(residual) | {"rows": rule.rows.tolist()}
    else:
        diagram, value_of_class = network.diagram(), class_table(observed, len(network.prior)).argsort(axis=0)
        layers = [
            (layer if row < 0 else layer[value_of_class[:, row]]).T.tolist()
            for row, layer in zip(diagram.rows, diagram.layers, strict=True)
        ]
        described = {"kind": "diagram", "rows": diagram.rows.tolist(), "layers": layers, "root": int(diagram.root)}
        if diagram.residuals:
            described["residuals"] = [_written_residual(residual) for residual in diagram.residuals]
    priors = [_written_prior(prior, observed) for prior in law.priors]
    cause = {"chances": law.chances.astype(str).tolist(), "priors": priors}
    return {
        "classes": [name if isinstance(name, int | float) else str(name) for name in network.classes.tolist()],
        "observed": observed.tolist(),
        **({"prior": priors[0]} if law.is_independent else {"cause": cause}),
        **({"groups": network.groups.of_row.tolist()} if network.groups else {}),
        "network": described,
    }


def _written_prior(fractions: Array, observed: Array) -> Any:
    is_even = (fractions[1:] == fractions[1]).all()
    prior = (1 - fractions[0] if is_even else by_class(fractions, observed).T).astype(str)
    return str(prior[0]) if prior.ndim == 1 and len(set(prior)) == 1 else prior.tolist()


def _written_residual(residual: Residual) -> dict[str, Any]:
    chances = residual.chances
    return {
        "offsets": residual.offsets.tolist(),
        "chances": chances.astype(str if chances.dtype == object else float).tolist(),
    }


@dataclass(frozen=True, eq=False)
class Problem:
    """`law` holds fractions. A recipe's network takes seconds to build, so `network` does that only when called."""

    classes: Array
    observed: Array
    law: SharedCause
    exact_for: str
    groups: Array | None
    network: Callable[[], Network]


def read_problem(document: Any) -> Problem:
    _require_header(document)
    classes = document.get("classes", [0, 1])
    if not isinstance(classes, list) or len(classes) < 2 or not all(isinstance(c, str | int | float) for c in classes):
        raise InputError('"classes" must list two or more names.')
    if len(set(classes)) < len(classes):
        raise InputError('"classes" names a class twice.')
    described, names = document["network"], np.array(classes)
    kind = described.get("kind") if isinstance(described, Mapping) else None
    require_choice('The "kind" of "network"', kind, ("threshold", "diagram", "refit"))
    if "observed" in document or kind != "threshold":
        observed = _positions(document.get("observed"), '"observed"', (None,), len(classes))
    else:
        observed = np.zeros(len(_integers(described.get("weights"), '"weights"', (None,), (None, None))), dtype=np.intp)
    if not len(observed):
        raise InputError("A case needs at least one row.")
    source: Rule | Recipe
    if kind == "refit":
        if described != RECIPE or document["version"] < RECIPE_VERSION or document.get("exact_for") != "refit":
            raise InputError(
                f'A "refit" network has no other key, and needs "version": {RECIPE_VERSION} and "exact_for": "refit".'
            )
        source = Recipe.read(document.get("data"), names, observed)
    else:
        source = (_threshold if kind == "threshold" else _diagram)(described, observed, len(classes))
        if source.residuals and document["version"] < RESIDUAL_VERSION:
            raise InputError(f'A case with a residual needs "version": {RESIDUAL_VERSION}.')
    law = _law(document, observed, names)
    exact_for = document.get("exact_for", "network")
    require_choice('"exact_for"', exact_for, ("network", "refit", "gray-box"))
    groups = None
    if "groups" in document:
        if document["version"] < CAUSE_VERSION:
            raise InputError(f'A case with "groups" needs "version": {CAUSE_VERSION}.')
        groups = _positions(document["groups"], '"groups"', (len(observed),), len(observed))
    return Problem(names, observed, law, exact_for, groups, partial(_network, document, source, names, observed, law))


def _network(
    document: Mapping[str, Any], source: Rule | Recipe, names: Array, observed: Array, law: SharedCause
) -> Network:
    exact_for = document.get("exact_for", "network")
    rule = source.rule(law.prior.astype(float)) if isinstance(source, Recipe) else source
    # A model's network may have folded away whatever its prior ruled out.
    covered = (law.prior > 0) | (exact_for == "network")
    covered[0] = True
    about = exact_for, document.get("rival"), document.get("resolution")
    network = Network(rule, names, observed, law.prior.astype(float), covered, *about)
    network = network if law.is_independent else network.with_shared_cause(law.chances, law.priors)
    return network.with_groups(document["groups"]) if "groups" in document else network


def _law(document: Mapping[str, Any], observed: Array, classes: Array) -> SharedCause:
    if "cause" not in document:
        return SharedCause.none(read_prior(document["prior"], observed, classes, rational=True))
    if document["version"] < CAUSE_VERSION or "prior" in document:
        raise InputError(f'A case with a "cause" needs "version": {CAUSE_VERSION}, and has no "prior" beside it.')
    require_keys(document["cause"], "A cause", ("chances", "priors"))
    chances, priors = as_fractions(document["cause"]["chances"], '"chances"'), document["cause"]["priors"]
    if not isinstance(priors, list) or not priors or chances.shape != (len(priors),):
        raise InputError('A cause needs a list of "chances", and one of "priors" for each.')
    return SharedCause.normalised(chances, np.array([read_prior(p, observed, classes, rational=True) for p in priors]))


def _require_header(document: Any) -> None:
    if not isinstance(document, Mapping) or document.get("format") != FORMAT:
        raise InputError(f'A case is a JSON object with "format": "{FORMAT}".')
    if document.get("version") not in VERSIONS:
        raise InputError(
            f'Its "version" is {document.get("version")!r:.20}, and this release of psi-exact reads '
            f"versions {VERSIONS[0]} to {VERSIONS[-1]}."
        )
    require_keys(document, "A case", ("cause" if "cause" in document else "prior", "network"), KEYS)
    require_checksum(document)


def require_checksum(document: Mapping[str, Any]) -> None:
    if "sha256" in document and document["sha256"] != checksum(document):
        raise InputError(
            'Its problem does not match its "sha256". If you changed it on purpose, remove "sha256" and "exact".'
        )


def require_keys(given: Any, owner: str, needed: Collection[str], optional: Collection[str] = ()) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"{owner} must be a JSON object.")
    if unknown := [key for key in given if key not in needed and key not in optional]:
        raise InputError(f"{owner} has no key {some(unknown)}. Its keys are {some(sorted({*needed, *optional}), 20)}.")
    if missing := [key for key in needed if key not in given]:
        raise InputError(f"{owner} needs {some(missing)}.")


def _threshold(described: Mapping[str, Any], observed: Array, n_classes: int) -> Rule:
    require_keys(described, "A threshold network", ("kind", "weights", "threshold"), ("residual",))
    given = _integers(described["weights"], '"weights"', (len(observed),), (len(observed), n_classes))
    weights = by_value(given.T, observed) if given.ndim == 2 else np.stack([0 * given, *[given] * (n_classes - 1)])
    threshold = int(_integers(described["threshold"], '"threshold"', ())) - int(weights[0].sum())
    rule = Threshold(np.arange(len(observed)), exact_integers(weights - weights[0]), threshold)
    if "residual" not in described:
        return rule
    residual = _residual(described["residual"], optional=("rows",))
    rows = _positions(
        described["residual"].get("rows", rule.rows.tolist()), 'The "rows" of "residual"', (None,), len(observed)
    )
    if len(missing := np.setdiff1d(np.flatnonzero(in_doubt(rule.weights)), rows)):
        raise InputError(f'The "rows" of "residual" leave out {some(missing.tolist())}, which have weights.')
    return ResidualThreshold.of(rule.restricted(np.isin(rule.rows, rows)), residual, rows)


def _residual(described: Any, optional: Collection[str] = ()) -> Residual:
    require_keys(described, "A residual", ("offsets", "chances"), optional)
    offsets = _integers(described["offsets"], '"offsets"', (None,))
    if abs(offsets).max(initial=0) > np.iinfo(np.int64).max:
        raise InputError('"offsets" must fit in 64 bits.')
    return Residual(offsets.astype(np.int64), as_fractions(described["chances"], '"chances"'))


def _diagram(described: Mapping[str, Any], observed: Array, n_classes: int) -> Diagram:
    require_keys(described, "A diagram network", ("kind", "rows", "layers"), ("root", "residuals"))
    listed, given = described.get("residuals", []), described["layers"]
    if not isinstance(listed, list):
        raise InputError('"residuals" must be a list.')
    residuals = tuple(map(_residual, listed))
    rows = _positions(described["rows"], '"rows"', (None,), len(observed), first=-len(residuals))
    if len(set(rows.tolist())) < len(rows) or not isinstance(given, list) or len(given) != len(rows):
        raise InputError('A diagram needs one of "layers" for each of "rows", and no row twice.')
    if not given:
        return Diagram(rows, (), int(_positions(described.get("root"), '"root"', (), 2)), residuals)
    classes, layers, width = class_table(observed, n_classes), [], 2
    for k in reversed(range(len(rows))):
        branches = np.arange(len(residuals[rows[k]].offsets)) if rows[k] < 0 else classes[:, rows[k]]
        layer = _positions(given[k], f"Layer {k}", (None if k else 1, len(branches)), width)
        layers.append(layer.T[branches])
        width = len(layer)
    _positions(described.get("root", 0), '"root"', (), 1)
    return reduced(rows, layers, np.array([False, True]), residuals).without_idle_rows()


def _integers(given: Any, name: str, *shapes: tuple[int | None, ...]) -> Array:
    array = np.array(given, dtype=object)
    fits = any(
        len(shape) == array.ndim and all(size in (None, found) for size, found in zip(shape, array.shape, strict=True))
        for shape in shapes
    )
    if not fits:
        wanted = " or ".join(" x ".join(str(size or "n") for size in shape) or "one" for shape in shapes)
        raise InputError(f"{name} must be {wanted} integers, not {given!r:.60}.")
    if wrong := [item for item in array.flat if type(item) is not int]:
        raise InputError(f"{name} must hold integers, not {wrong[0]!r:.60}.")
    return array


def _positions(given: Any, name: str, shape: tuple[int | None, ...], count: int, first: int = 0) -> Array:
    array = _integers(given, name, shape)
    if wrong := [item for item in array.flat if not first <= item < count]:
        raise InputError(f"{name} holds {wrong[0]}, but its numbers run from {first} to {count - 1}.")
    return array.astype(np.intp)
