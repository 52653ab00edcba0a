"""The sentences about a whole result, which the terminal, the page and the notebook share."""

from collections.abc import Callable, Sequence
from typing import Any

from psi_exact.analysis.reviewing.outcome import Change, Gain, Outcome
from psi_exact.analysis.reviewing.payoff import Payoff
from psi_exact.base.errors import Option, some
from psi_exact.base.figures import amount, chance, counted
from psi_exact.noise.counting import WrongLabels
from psi_exact.report import groups
from psi_exact.report.findings import Findings

MOST_ROWS = 8  # that a sentence lists
MOST_REASONS = 10  # for skipped rows; errors past the budget may each have their own
MOST_CAUSES = 6
SURE_ENOUGH = 0.8  # a chance that a sentence need not state


def prospects(findings: Findings) -> list[str]:
    """How many labels are wrong, and what the true ones would fix, and which group is the most suspect."""
    result, errors = findings.result, findings.errors
    found = []
    if n_unchecked := len(result.scored_labels) - len(result.verified):
        among = counted(n_unchecked, "unchecked label" if len(result.verified) else "training label")
        found.append(_how_many(result.wrong_labels, among))
    if result.test_trust is not None:
        found.append(_test_labels(result.test_trust))
    if len(errors) == 1:
        found.append(f"The chance that the true labels fix the error is {chance(errors['p_fixed'].iloc[0])}.")
    elif len(errors):
        fixable = amount((errors["p_fixed"] * result._weights).sum())
        found.append(f"The true labels should fix about {fixable} of the {findings.n_errors:,} errors.")
    return found + groups.sentences(result)


def _how_many(wrong: WrongLabels, among: str) -> str:
    interval = f"{wrong.low:,.0f} to {wrong.high:,.0f}"
    if wrong.spot_checks:
        return (
            f"The data cannot tell how many of the {among} are wrong: anything from {interval}. "
            f"Checking about {counted(wrong.spot_checks, 'row')} at random would narrow that down."
        )
    return f"Expect about {amount(wrong.expected)} of the {among} to be wrong (90% interval: {interval})."


def _test_labels(trust: float) -> str:
    if trust > SURE_ENOUGH:
        return "The test labels look more careful than the training labels, so they count as evidence."
    if trust < 1 - SURE_ENOUGH:
        return "The test labels look no more careful than the training labels, so they are not taken as the truth."
    return f"The test labels may be more careful than the training labels ({chance(trust)}), so they count in part."


def progress(findings: Findings) -> list[str]:
    """What the findings so far have done."""
    return corrections(findings.result.outcome, findings.spell) if findings.result.has_outcome else []


def corrections(outcome: Outcome, spell: Callable[[Option], str]) -> list[str]:
    found = [_checked(outcome)] if outcome.checked else []
    if outcome.test_checked:
        held = " The model is held to those, before and after." * bool(outcome.test_corrected)
        found.append(
            f"Verified: {counted(outcome.test_checked, 'test label')}, {outcome.test_corrected:,} corrected.{held}"
        )
    if outcome.holdout and not (outcome.corrected or outcome.dropped):
        rows, accuracy = counted(outcome.holdout.rows, "held-out row"), outcome.holdout.accuracy_before
        found.append(f"On {rows}, accuracy is {accuracy:.1%} before any correction.")
    elif outcome.holdout:
        found.append(_gain(outcome.holdout))
    elif outcome.corrected or outcome.dropped:
        holdout = spell(Option("holdout"))
        found.append(f"These test rows steered the review, so they overstate the gain. {holdout} measures it.")
    return found


def gain_point(outcome: Outcome) -> dict[str, Any]:
    """For a chart: the points of accuracy that the checks so far have gained."""
    change = outcome.holdout or outcome
    gain = 100 * (len(change.fixed) - len(change.broken)) / max(change.rows, 1)
    return {
        "checks": outcome.checked + outcome.test_checked,
        "gain": gain,
        "rows": "held-out" if outcome.holdout else "test",
    }


def _checked(outcome: Outcome) -> str:
    checked = f"Verified: {counted(outcome.checked, 'label')}, {outcome.corrected:,} corrected"
    checked += f", {counted(outcome.dropped, 'row')} dropped." if outcome.dropped else "."
    if not (outcome.corrected or outcome.dropped):
        return checked
    checked += f" That fixed {counted(len(outcome.fixed), 'test row')} and broke {len(outcome.broken):,}."
    return checked + _weighted(outcome)


def _weighted(change: Change) -> str:
    if change.weighted_before is None or change.weighted_after is None:
        return ""
    return f" Weighted accuracy went from {change.weighted_before:.1%} to {change.weighted_after:.1%}."


def _gain(holdout: Gain) -> str:
    moral = (
        "a real gain" if holdout.low > 0 else "a real loss" if holdout.high < 0 else "too little to tell from chance"
    )
    return (
        f"On {counted(holdout.rows, 'held-out row')}, accuracy went from {holdout.accuracy_before:.1%} to "
        f"{holdout.accuracy_after:.1%}: {100 * holdout.gain:+.1f} points (95% interval: {100 * holdout.low:+.1f} to "
        f"{100 * holdout.high:+.1f}), which is {moral}.{_weighted(holdout)}"
    )


def cleaning(findings: Findings) -> list[str]:
    """What the cleaned labels add to the corrected ones."""
    if not (n_changed := len(findings.cleaned_rows)):
        return ["Cleaned: no unchecked label is changed, since the evidence is too thin."]
    changed, gain = f"Cleaned: {counted(n_changed, 'unchecked label')} changed too.", findings.result.cleaned_gain
    if gain is None:
        return [f"{changed} Only held-out rows can show what that gains: {findings.spell(Option('holdout'))}."]
    return [f"{changed} {_gain(gain)}"]


def whether_to_go_on(findings: Findings) -> list[str]:
    return [_payoff(findings.result.payoff)] if len(findings.result.verified) else []


def _payoff(payoff: Payoff) -> str:
    if not payoff.next_checks:
        return "No label is left to check."
    if not payoff.open_errors:
        return "Checking has stopped paying: no error is left that wrong labels are likely to cause."
    gain = payoff.next_gain
    brings = (
        ""
        if gain is None
        else f", and gain {f'about {100 * gain:.1f} points' if gain > 0 else 'nothing'} on the test rows"
    )
    return (
        f"Checking {'still pays' if payoff.pays else 'has stopped paying'}: the next "
        f"{counted(payoff.next_checks, 'check')} should find about {amount(payoff.next_wrong)} wrong{brings}."
    )


def flipped_rows(findings: Findings) -> list[str]:
    if not len(findings.result.verified):
        return []
    outcome = findings.result.outcome
    flipped = {"Fixed": outcome.fixed, "Broken": outcome.broken}
    return [f"{name} test rows: {some(rows.tolist(), MOST_ROWS)}" for name, rows in flipped.items() if len(rows)]


def root_causes(findings: Findings) -> list[str]:
    descriptions = findings.result.root_causes["description"].tolist()
    if len(descriptions) <= MOST_CAUSES:
        return list(descriptions)
    rest = findings.result.root_causes["errors"][MOST_CAUSES - 1 :]
    return [*descriptions[: MOST_CAUSES - 1], f"{len(rest):,} further causes have {counted(rest.sum(), 'error')}."]


def sample(findings: Findings) -> list[str]:
    """Where some errors were left unscored."""
    if not findings.result._unscored:
        return []
    return [
        f"{len(findings.errors):,} of the {findings.n_errors:,} errors were scored: the narrowest misses, and a sample "
        'of the others. Counts of errors that say "about" are estimated from those.'
    ]


def warnings(findings: Findings) -> list[str]:
    found = []
    if (findings.errors["engine"] == "sampling").any():
        found.append("All scores here, and the ranking made from them, are estimates from sampling.")
    if n_poor := int(findings.check["poor"].sum()) if len(findings.check) else 0:
        found.append(
            f"Agreement with real refits is poor for {n_poor:,} of {counted(len(findings.check), 'checked error')}. "
            f"{findings.spell(Option('suspects'))} scores a shortlist by real refits."
        )
    return found + _skipped(list(findings.skipped.items()))


def _skipped(reasons: Sequence[tuple[str, Sequence[object]]]) -> list[str]:
    found = [
        f"Skipped {counted(len(rows), 'test row')} ({some(rows, MOST_ROWS)}): {reason}"
        for reason, rows in reasons[:MOST_REASONS]
    ]
    if rest := [row for _, rows in reasons[MOST_REASONS:] for row in rows]:
        found.append(f"Skipped {counted(len(rest), 'more test row')} ({some(rest, MOST_ROWS)}).")
    return found
