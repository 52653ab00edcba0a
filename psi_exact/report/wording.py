"""The sentences about an error, which the terminal and the page share."""

import math
from typing import Any, NamedTuple

from psi_exact.report.findings import Case, Findings

ENGINE_NAMES = {"sdd": "PySDD", "lifted": "the lifted engine"}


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


def heading(case: Case) -> str:
    return f"Test row {case.name}: predicted {case.error['predicted']}, expected {case.error['expected']}"


def remarks(case: Case) -> list[Remark]:
    """The verdict first, then what the scores can be trusted for."""
    found = [Remark("verdict", _verdict(case.error)), _exactness(case)]
    if case.check is not None:
        found.append(_agreement(case.check))
    if not len(case.listed):
        found.append(Remark("quiet", "No label has any blame for it."))
    return found


def overall_warnings(findings: Findings) -> list[str]:
    found = []
    if n_poor := int(findings.checked["poor"].sum()) if len(findings.checked) else 0:
        found.append(
            f"Agreement with real refits is poor for {n_poor:,} of {counted(len(findings.checked), 'checked error')}. "
            "Scoring a shortlist of suspects by refits avoids the gray box."
        )
    return found


def _verdict(error: Any) -> str:
    return f"p_fixed = {p_fixed(error)}."


def _exactness(case: Case) -> Remark:
    error = case.error
    if error["exact_for"] != "refit":
        subject = f"a gray box that stands in for refits (rival: {error['rival']})"
    elif case.suspects:
        subject = f"refits of the model with all but {counted(case.suspects, 'suspect')} held as labelled"
    else:
        subject = "refits of the model"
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
