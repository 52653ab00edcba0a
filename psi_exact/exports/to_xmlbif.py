"""XMLBIF 0.3: a node for each cause, label and residual, and a chain of deterministic nodes for each event."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from psi_exact.base.errors import TooLargeError
from psi_exact.exports.twin_network import TwinNetwork, decimals

MOST_CELLS = 20_000_000  # a file of 40 MB


def xmlbif_text(network: TwinNetwork) -> str:
    states: dict[str, list[str]] = {}
    tables: list[tuple[str, list[str], Iterable[str]]] = []
    for source in network.variables:
        states[source.name] = [f"{source.kind}_{number}".replace("-", "minus_") for number in source.numbers]
        tables.append((source.name, [parent.name for parent in source.parents], decimals(source.table.ravel())))
    cells = 0
    for event, diagram in network.events.items():
        states[event] = ["no", "yes"]
        if not diagram.layers:
            tables.append((event, [], ["0", "1"] if diagram.root else ["1", "0"]))
        previous: list[str] = []
        for k, (row, layer) in enumerate(zip(diagram.rows.tolist(), diagram.layers, strict=True), start=1):
            name = event if k == len(diagram.layers) else f"{event}_state_{k}"
            if name != event:
                states[name] = [f"node_{node}" for node in range(diagram.layers[k].shape[1])]
            cells += layer.size * len(states[name])
            if cells > MOST_CELLS:
                raise TooLargeError(
                    f"XMLBIF's tables are dense, and this network has more than {MOST_CELLS:,} cells. "
                    "What would fit: the formats cnf, problog and sdd."
                )
            # The node's own state varies fastest, then the last parent's.
            table = np.where(layer.reshape(-1, 1) == np.arange(len(states[name])), "1", "0")
            tables.append((name, [network.read[row].name, *previous], table.flat))
            previous = [name]

    titles = {source.name: source.title for source in network.variables if network.compact}
    root = Element("BIF", VERSION="0.3")
    body = SubElement(root, "NETWORK")
    _add(body, "NAME", ["psi_exact"])
    for name, outcomes in states.items():
        variable = SubElement(body, "VARIABLE", TYPE="nature")
        _add(variable, "NAME", [name])
        _add(variable, "OUTCOME", outcomes)
        _add(variable, "PROPERTY", [f"title = {titles[name]}"] if name in titles else [])
    for name, parents, numbers in tables:
        definition = SubElement(body, "DEFINITION")
        _add(definition, "FOR", [name])
        _add(definition, "GIVEN", parents)
        _add(definition, "TABLE", [" ".join(numbers)])
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add(parent: Element, tag: str, texts: Iterable[str]) -> None:
    for text in texts:
        SubElement(parent, tag).text = text
