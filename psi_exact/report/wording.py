"""The sentences about an error, which the terminal and the page share."""

import math
from typing import Any, NamedTuple

import pandas as pd

from psi_exact.analysis.repair import Repair, Repairs
from psi_exact.analysis.trials import RANDOM_TRIALS
from psi_exact.analysis.verdicts import MANY
from psi_exact.base.errors import some
from psi_exact.report.findings import Findings, ShownError

CHANCE_DOMINATES = 0.5  # below this fidelity
MOST_CHANGES = 12  # that a sentence lists
MOST_REASONS = 10  # for skipped rows; errors past the budget may each have their own
LOG_OF_SMALLEST = -700  # below about this, a probability is 0 as a float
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
    if -math.inf < error["log_p_fixed"] < LOG_OF_SMALLEST:
        return f"about 1e{error['log_p_fixed'] / math.log(10):.0f}"
    return figure(error["p_fixed"])


def heading(shown: ShownError) -> str:
    return f"Test row {shown.name}: predicted {shown.error['predicted']}, expected {shown.error['expected']}"


def remarks(shown: ShownError) -> list[Remark]:
    """The verdict first, unless chance dominates; then what the scores can be trusted for."""
    found = [*_chance(shown.error), Remark("verdict", _verdict(shown.error)), _exactness(shown)]
    if shown.error["test_label_suspect"]:
        found.append(Remark("warning", "The test row's own label looks wrong. Check it first."))
    if shown.check is not None:
        found.append(_agreement(shown.check))
    if not len(shown.listed):
        found.append(Remark("quiet", "No label has any blame for it."))
    return found


def overall_warnings(findings: Findings) -> list[str]:
    found = []
    if (findings.errors["engine"] == "sampling").any():
        found.append("All scores here, and the ranking made from them, are estimates from sampling.")
    if n_poor := int(findings.check["poor"].sum()) if len(findings.check) else 0:
        found.append(
            f"Agreement with real refits is poor for {n_poor:,} of {counted(len(findings.check), 'checked error')}. "
            "--suspects, or suspects= in Python, scores a shortlist by real refits."
        )
    return found + _skipped(findings)


def _skipped(findings: Findings) -> list[str]:
    reasons = list(findings.skipped.items())
    found = [
        f"Skipped {counted(len(rows), 'test row')} ({some(rows, MOST_CHANGES)}): {reason}"
        for reason, rows in reasons[:MOST_REASONS]
    ]
    if rest := [row for _, rows in reasons[MOST_REASONS:] for row in rows]:
        found.append(f"Skipped {counted(len(rest), 'more test row')} ({some(rest, MOST_CHANGES)}).")
    return found


def repair_sentences(repairs: Repairs | str) -> list[str]:
    """From an error's repairs, or from the reason why it has none."""
    if isinstance(repairs, str):
        return [f"No repair was computed. {repairs}"]
    if repairs.smallest is None:
        return ["Repair: no change of labels that this prior allows fixes the network that was scored."]
    if repairs.grown is None:
        n_refits = counted(repairs.refits, "refit")
        return [f"No repair was confirmed in {n_refits}. The first tried: {_described(repairs.smallest)}"]
    sentences = [f"Repair: {_described(repairs.grown)}"]
    if repairs.by_chance is not None:
        sentences.append(_luck(repairs.by_chance, "that repair"))
    likelier = repairs.most_probable
    if likelier and likelier.confirmed and _changes(likelier) != _changes(repairs.grown):
        sentences.append(f"Most probable repair: {_described(likelier)}")
    return sentences


def _luck(by_chance: float, subject: str) -> str:
    share = f"{round(by_chance * RANDOM_TRIALS)} of {RANDOM_TRIALS} refits"
    moral = f", so {subject} may be luck" if by_chance else ""
    return f"Changing as many labels at random fixed this row in {share}{moral}."


def _changes(repair: Repair) -> dict[Any, Any]:
    return dict(repair.changes["suggested"].items())


def _described(repair: Repair) -> str:
    changes = [f"row {row} to {label}" for row, label in _changes(repair).items()]
    rest = f" and {len(changes) - MOST_CHANGES:,} more" if len(changes) > MOST_CHANGES else ""
    outcome = "fixes the error" if repair.confirmed else "does NOT fix the error"
    effects = {"fixes": len(repair.also_fixes), "breaks": len(repair.breaks)}
    sides = "".join(f" It {verb} {counted(n, 'other test row')}." for verb, n in effects.items() if n)
    listed = ", ".join(changes[:MOST_CHANGES]) + rest
    return f"change {counted(len(changes), 'label')} ({listed}). A real refit {outcome}.{sides}"


def _chance(error: Any) -> list[Remark]:
    if error["by_chance"] > 0:
        return [Remark("warning", _luck(error["by_chance"], "the blame below"))]
    if error["fidelity"] < CHANCE_DOMINATES:
        sentence = (
            f"Mostly chance: the labels' own effects explain only {_percent(error['fidelity'])} of how this prediction "
            "varies when the model is retrained. Unrelated changes may fix it too."
        )
        return [Remark("warning", sentence)]
    return []


def _percent(share: float) -> str:
    """Rounded down, so that only all of it is 100%."""
    return f"{math.floor(100 * share)}%"


def _verdict(error: Any) -> str:
    equals = "estimated at" if error["engine"] == "sampling" else "="
    sentence = f"Verdict: {error['verdict']} (p_fixed {equals} {p_fixed(error)})."
    if error["verdict"] == MANY and pd.notna(error["checks"]):
        sentence += f" Expect to check about {counted(error['checks'], 'label')}."
    return sentence


def _exactness(shown: ShownError) -> Remark:
    error = shown.error
    if error["exact_for"] != "refit":
        subject = f"a gray box that explains {_percent(error['fidelity'])} of how real refits vary"
    elif shown.suspects:
        subject = f"refits of the model with all but {counted(shown.suspects, 'suspect')} held as labelled"
    else:
        subject = "refits of the model"
    if error["engine"] == "sampling":
        return Remark("warning", f"NOT EXACT: these scores are estimates from sampled worlds, for {subject}.")
    return Remark("quiet", f"Exact for {subject}, counted by {ENGINE_NAMES[error['engine']]}.")


def _agreement(check: Any) -> Remark:
    measured = (
        f"{check['agreement']:.1%} of {check['worlds']:,} worlds "
        f"({check['agreement_low']:.1%} to {check['agreement_high']:.1%}), and ps is off by {check['ps_error']:.2f} "
        f"({check['ps_error_low']:.2f} to {check['ps_error_high']:.2f}). They put p_fixed at "
        f"{check['p_fixed_refits']:.2f} ({check['p_fixed_refits_low']:.2f} to {check['p_fixed_refits_high']:.2f})"
    )
    if check["poor"]:
        return Remark("warning", f"POOR AGREEMENT: do not rely on these scores. Real refits agree in {measured}.")
    return Remark("quiet", f"Real refits agree in {measured}.")
