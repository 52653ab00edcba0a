"""A ProbLog program: an annotated disjunction for each root, and a clause for each edge of a diagram."""

from collections.abc import Iterator

from psi_exact.exports.twin_network import TwinNetwork


def problog_text(network: TwinNetwork) -> str:
    lines = ["% label(Row, Class): both are counted from 0."]
    for row in network.rows:
        options = zip(network.root(row).chances, _atoms(network, row), strict=True)
        lines.append("; ".join(f"{chance}::{atom}" for chance, atom in options) + ".")
    for name in network.events:
        lines += _event(network, name)
    for name, wanted in network.queries.items():
        if name not in network.events:
            body = ", ".join(event if holds else f"\\+ {event}" for event, holds in wanted.items())
            lines.append(f"{name} :- {body}.")
        lines.append(f"query({name}).")
    return "\n".join([*lines, ""])


def _atoms(network: TwinNetwork, row: int) -> list[str]:
    root = network.root(row)
    return [f"label({row}, {number})" if row >= 0 else f"{root.name}({number})" for number in root.numbers]


def _event(network: TwinNetwork, name: str) -> Iterator[str]:
    diagram = network.events[name]
    yield f"{name}_at(0, {diagram.root})."
    for k, (row, layer) in enumerate(zip(diagram.rows.tolist(), diagram.layers, strict=True)):
        for atom, children in zip(_atoms(network, row), layer.tolist(), strict=True):
            for node, child in enumerate(children):
                yield f"{name}_at({k + 1}, {child}) :- {name}_at({k}, {node}), {atom}."
    yield f"{name} :- {name}_at({len(diagram.layers)}, 1)."
