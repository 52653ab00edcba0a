"""The sentences about an error, which the terminal and the page share."""

import math
from typing import Any, NamedTuple

import pandas as pd

from psi_exact.analysis.verdicts import MANY
from psi_exact.report.findings import Findings, ShownError

MOST_CHANGES = 12
ENGINE_NAMES = {"sdd": "PySDD", "lifted": "the lifted engine", "diagram": "the diagram engine"}


class Remark(NamedTuple):
    style: str
    text: str


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def figure(value: float) -> str:
    """Three decimals, without rounding a small number to 0 or a chance to 1."""
    if 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    return ">0.999" if 0.9995 <= value < 1 else f"{value:.3f}"


def p_fixed(error: Any) -> str:
    if -math.inf < error["log_p_fixed"] < -700:
        return f"about 1e{error['log_p_fixed'] / math.log(10):.0f}"
    return figure(error["p_fixed"])


def heading(case: ShownError) -> str:
    return f"Test row {case.name}: predicted {case.error['predicted']}, expected {case.error['expected']}"


def remarks(case: ShownError) -> list[Remark]:
    """The verdict first, then what the scores can be trusted for."""
    found = [Remark("verdict", _verdict(case.error)), _exactness(case)]
    if case.error["test_label_suspect"]:
        found.append(Remark("warning", "The test row's own label looks wrong. Check it first."))
    if case.check is not None:
        found.append(_agreement(case.check))
    if not len(case.listed):
        found.append(Remark("quiet", "No label has any blame for it."))
    return found


def overall_warnings(findings: Findings) -> list[str]:
    found = []
    if (findings.errors["engine"] == "sampling").any():
        found.append("All scores here, and the ranking made from them, are estimates from sampling.")
    if n_poor := int(findings.checked["poor"].sum()) if len(findings.checked) else 0:
        found.append(
            f"Agreement with real refits is poor for {n_poor:,} of {counted(len(findings.checked), 'checked error')}. "
            "--suspects, or suspects= in Python, scores a shortlist by real refits."
        )
    return found


def repair_sentences(repair: Any) -> list[str]:
    """From a `Repair`, or from the reason why there is none."""
    if isinstance(repair, str):
        return [f"No repair was computed. {repair}"]
    if repair.smallest is None:
        return ["Repair: no relabelling that this prior allows fixes the network that was scored."]
    if _changes(repair.smallest) == _changes(repair.most_probable):
        return [f"Smallest and most probable repair: {_relabelling(repair.smallest)}"]
    return [
        f"Smallest repair: {_relabelling(repair.smallest)}",
        f"Most probable repair: {_relabelling(repair.most_probable)}",
    ]


def _changes(relabelling: Any) -> dict[Any, Any]:
    return dict(relabelling.changes["suggested"].items())


def _relabelling(relabelling: Any) -> str:
    changes = [f"row {row} to {label}" for row, label in _changes(relabelling).items()]
    rest = f" and {len(changes) - MOST_CHANGES:,} more" if len(changes) > MOST_CHANGES else ""
    outcome = "fixes the error" if relabelling.confirmed else "does NOT fix the error"
    effects = {"fixes": len(relabelling.also_fixes), "breaks": len(relabelling.breaks)}
    sides = "".join(f" It {verb} {counted(n, 'other test row')}." for verb, n in effects.items() if n)
    listed = ", ".join(changes[:MOST_CHANGES]) + rest
    return f"change {counted(len(changes), 'label')} ({listed}). A real refit {outcome}.{sides}"


def _verdict(error: Any) -> str:
    equals = "estimated at" if error["engine"] == "sampling" else "="
    sentence = f"Verdict: {error['verdict']} (p_fixed {equals} {p_fixed(error)})."
    if error["verdict"] == MANY and pd.notna(error["checks"]):
        sentence += f" Expect to check about {counted(error['checks'], 'label')}."
    return sentence


def _exactness(case: ShownError) -> Remark:
    error = case.error
    if error["exact_for"] != "refit":
        subject = f"a gray box, not for refits (rival: {error['rival']})"
    elif case.suspects:
        subject = f"refits of the model with all but {counted(case.suspects, 'suspect')} held as labelled"
    else:
        subject = "refits of the model"
    if error["engine"] == "sampling":
        return Remark("warning", f"NOT EXACT: these scores are estimates from sampled worlds, for {subject}.")
    return Remark("quiet", f"Exact for {subject}, counted by {ENGINE_NAMES[error['engine']]}.")


def _agreement(check: Any) -> Remark:
    measured = (
        f"{check['agreement']:.1%} of {check['worlds']:,} worlds "
        f"({check['agreement_low']:.1%} to {check['agreement_high']:.1%}), and ps is off by {check['ps_error']:.2f} "
        f"({check['ps_error_low']:.2f} to {check['ps_error_high']:.2f})"
    )
    if check["poor"]:
        return Remark("warning", f"POOR AGREEMENT: do not rely on these scores. Real refits agree in {measured}.")
    return Remark("quiet", f"Real refits agree in {measured}.")
