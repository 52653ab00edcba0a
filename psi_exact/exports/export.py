"""A network in the formats of other tools."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from psi_exact.base.budget import Budget, Work, advised
from psi_exact.base.errors import InputError, Option, TooLargeError, require_choice
from psi_exact.engines.sdd.circuit import Circuit
from psi_exact.engines.sdd.compact import CompactCircuit
from psi_exact.exports.to_circuit import dot_text, sdd_texts
from psi_exact.exports.to_cnf import cnf_text
from psi_exact.exports.to_problog import problog_text
from psi_exact.exports.to_xmlbif import xmlbif_text
from psi_exact.exports.twin_network import QUERIES, TwinNetwork
from psi_exact.networks.compact import CompactNetwork
from psi_exact.networks.network import Network
from psi_exact.validation.validating import as_case
from psi_exact.validation.value_case import ValueCase

NETWORK_FORMATS = ("xmlbif", "cnf", "problog")
FORMATS = (*NETWORK_FORMATS, "sdd", "vtree", "dot", "json")
TEXT_COST = 10  # a node's lines of text, against the node


def export(source: Any, format: str, *, row: Any = None, query: str | None = None, budget: float | None = None) -> str:
    """The text of a file that holds `source`: a network or a compact one, a circuit, a case, or a case's name or path.

    Parameters
    ----------
    format : "xmlbif", "cnf" or "problog" for the network; "sdd", "vtree" or "dot" for its circuit; "json" for a
        case with its exact values.
    row : makes the network a twin network, with the events `wrong` and `fixed_if_kept` of this training row. It
        goes by its name in a compact network, and else by its position.
    query : for "cnf", the event to count. It is "fixed", or with `row`, "cause".
    """
    require_choice("format", format, FORMATS)
    source, allowed = source.network if isinstance(source, Circuit | CompactCircuit) else source, Budget.of(budget)
    if (row is not None and format not in NETWORK_FORMATS) or (query is not None and format != "cnf"):
        raise InputError(
            Option("row"), f" is for the formats {', '.join(NETWORK_FORMATS)}, and ", Option("query"), " is for cnf."
        )
    query = query or ("fixed" if row is None else "cause")
    require_choice("query", query, QUERIES)
    if row is None and query != "fixed":
        raise InputError(f"The query {query} is about one training row. Say which row, with ", Option("row"), ".")
    if format == "json" and not isinstance(source, CompactNetwork):
        return as_case(source).to_json()
    twin = (
        _of_compact(source, format, row, allowed)
        if isinstance(source, CompactNetwork)
        else _of_whole(source, row, budget)
    )
    require_choice("query", query, twin.queries)
    nodes = sum(layer.size for diagram in twin.events.values() for layer in diagram.layers) / 2
    try:
        if format in ("sdd", "vtree"):
            return sdd_texts(twin, allowed)[format == "vtree"]
        allowed.require(Work.DIAGRAM_NODES, TEXT_COST * nodes)
    except TooLargeError as error:
        raise advised(error, ("fewer named labels",) if twin.compact else (Option("format", "json"),)) from None
    if format == "cnf":
        return cnf_text(twin, query)
    return {"xmlbif": xmlbif_text, "problog": problog_text, "dot": dot_text}[format](twin)


def _of_compact(network: CompactNetwork, format: str, row: Any, budget: Budget) -> TwinNetwork:
    require_choice("A compact network's format", format, NETWORK_FORMATS)
    position = None if row is None else network.position(row)
    return replace(TwinNetwork.of(network.diagram(budget), network.cause, network.observed, position), compact=network)


def _of_whole(source: Any, row: Any, budget: float | None) -> TwinNetwork:
    # A case has the prior in decimals as it was written, but no case holds several causes.
    is_whole = isinstance(source, Network) and not source.law().is_independent
    case = None if is_whole else as_case(source)
    if isinstance(case, ValueCase):
        raise InputError(f"{case.name} has data values and no network, so its only format is json.")
    network = case.network if case else source
    if row is not None and (not isinstance(row, Integral) or not 0 <= int(row) < len(network.observed)):
        raise InputError(Option("row"), f" must be a training row from 0 to {len(network.observed) - 1}, not {row!r}.")
    return TwinNetwork.of(network.diagram(budget), network.law(), network.observed, None if row is None else int(row))
