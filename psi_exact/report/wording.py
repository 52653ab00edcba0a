"""The sentences about an error, which the terminal and the page share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from psi_exact.analysis.diagnosis.faults import LABELS, MODEL
from psi_exact.analysis.refitting.repair import Repair, Repairs
from psi_exact.analysis.refitting.trials import RANDOM_TRIALS
from psi_exact.analysis.verdicts import FEW, MANY, UNDECIDED, UNLIKELY
from psi_exact.base.errors import some
from psi_exact.base.figures import chance, counted, figure, listing
from psi_exact.learners.contents import cut
from psi_exact.report.findings import ShownError
from psi_exact.report.similarities import HIGH, LOW, NEAR, OPPOSITE, SAME, SIMILAR, WORD, Similarity

CHANCE_DOMINATES = 0.5  # below this fidelity
MOST_CHANGES = 12  # that a sentence lists
MOST_CHARACTERS = 40  # of a value in a sentence
LOG_OF_SMALLEST = -700  # below about this, a probability is 0 as a float
ENGINE_NAMES = {"sdd": "PySDD", "lifted": "a Fourier transform", "diagram": "a decision diagram"}
SCORES = ("p_cause", "prior", "ps", "posterior", "blame")
VERDICTS = {
    FEW: "Wrong labels are the likely cause, and about ten checks or fewer should fix it.",
    MANY: "Wrong labels are the likely cause, but it takes many corrections to fix it.",
    UNDECIDED: "The data cannot tell whether wrong labels cause it. Checking its first suspects would.",
    UNLIKELY: "Wrong training labels are an unlikely cause, so checking more of them will hardly fix it.",
}
TIE_PHRASES = {SAME: "{} = {}", HIGH: "a high {}", LOW: "a low {}", NEAR: "{} near {}"}


class Remark(NamedTuple):
    style: str
    text: str


def p_fixed(error: Any) -> str:
    if -math.inf < error["log_p_fixed"] < LOG_OF_SMALLEST:
        return f"about 1e{error['log_p_fixed'] / math.log(10):.0f}"
    return figure(error["p_fixed"])


def heading(shown: ShownError) -> str:
    return f"Test row {shown.name}: predicted {shown.error['predicted']}, expected {shown.error['expected']}"


def cause(shown: ShownError, description: str) -> str:
    """A result that was saved before errors had kinds has none."""
    return f"Cause: {shown.error['kind']}. {description}" if description else ""


def remarks(shown: ShownError) -> list[Remark]:
    """The verdict first, unless chance dominates; then whatever casts doubt on the scores."""
    found = [*_by_chance(shown.error), Remark("verdict", _verdict(shown.error))]
    if shown.error["engine"] == "sampling":
        found.append(Remark("warning", "NOT EXACT: these scores are estimates from sampled worlds."))
    if shown.check is not None:
        found.append(_agreement(shown.check))
    if not shown.listed:
        found.append(Remark("quiet", "No label can cause it."))
    return found


def advice(shown: ShownError) -> str:
    """For the first of an error's labels, which must wait where the cause is something else."""
    listed, is_next = shown.listed[0], shown.error["kind"] in (LABELS, MODEL)
    check = f"Check row {listed['train_row']} first" if is_next else f"Failing that, check row {listed['train_row']}"
    likely = "is probably" if listed["prior"] > 0.5 else "may be"
    return f"{check}: it says {listed['label']} and {likely} {listed['suggested']}."


def why(ties: Sequence[Similarity]) -> str:
    if not ties:
        return "No word or column stands out as its tie to the test row."
    if ties[0].kind == SIMILAR:
        share, rest = math.ceil(100 * ties[0].share), [tie for tie in ties[1:] if tie.kind != OPPOSITE]
        also = f", and both have {_shared(rest)}" if rest else ""
        return f"It is among the {share}% of the training rows that are most like the test row{also}."
    if ties[0].kind == OPPOSITE:
        return f"It pulls from the other side: it differs from the test row in {listing([tie.column for tie in ties])}."
    return f"Like the test row, it has {_shared(ties)}."


def _shared(ties: Sequence[Similarity]) -> str:
    shared = [TIE_PHRASES[tie.kind].format(tie.column, _short(tie.value)) for tie in ties if tie.kind != WORD]
    if words := [f'"{word}"' for word in dict.fromkeys(tie.value for tie in ties if tie.kind == WORD)]:
        shared.append(f"the word{'s' * (len(words) > 1)} {', '.join(words)}")
    return listing(shared)


def _short(value: str) -> str:
    return cut(value, MOST_CHARACTERS) or "(empty)"


def shown_repair(repairs: Repairs) -> Repair | None:
    """The confirmed one, or else the first that was tried."""
    return repairs.grown or repairs.smallest


def repair_sentences(repairs: Repairs) -> list[str]:
    """Describe an error's repair, or say why it has none."""
    if repairs.smallest is None:
        return ["Repair: no change of labels that this prior allows fixes the network that was scored."]
    if repairs.grown is None:
        n_refits = counted(repairs.refits, "refit")
        return [f"No repair was confirmed in {n_refits}. The first tried: {described(repairs.smallest)}"]
    luck = [] if repairs.by_chance is None else [_luck(repairs.by_chance, "that repair")]
    return [f"Repair: {described(repairs.grown)}", *luck]


def _luck(by_chance: float, subject: str) -> str:
    share = f"{round(by_chance * RANDOM_TRIALS)} of {RANDOM_TRIALS} refits"
    moral = f", so {subject} may be luck" if by_chance else ""
    return f"Changing as many labels at random fixed this row in {share}{moral}."


def described(repair: Repair) -> str:
    changes = [f"row {row} to {label}" for row, label in repair.changes["suggested"].items()]
    rest = f" and {len(changes) - MOST_CHANGES:,} more" if len(changes) > MOST_CHANGES else ""
    outcome = "fixes the error" if repair.confirmed else "does NOT fix the error"
    effects = {"fixes": len(repair.also_fixes), "breaks": len(repair.breaks)}
    sides = "".join(f" It {verb} {counted(n, 'other test row')}." for verb, n in effects.items() if n)
    listed = ", ".join(changes[:MOST_CHANGES]) + rest
    return f"change {counted(len(changes), 'label')} ({listed}). A real refit {outcome}.{sides}"


def _by_chance(error: Any) -> list[Remark]:
    if error["by_chance"] > 0:
        return [Remark("warning", _luck(error["by_chance"], "the scores below"))]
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
    verb = "is estimated at" if error["engine"] == "sampling" else "is"
    sentence = f"Verdict: {error['verdict']}. The chance that the true labels fix it {verb} {chance(error['p_fixed'])}."
    if error["verdict"] == MANY and pd.notna(error["checks"]):
        sentence += f" Expect to check about {counted(error['checks'], 'label')}."
    if error["verdict"] == UNDECIDED and pd.notna(error["checks_to_settle"]):
        sentence += f" About {counted(error['checks_to_settle'], 'check')} would settle it."
    return sentence


def exactness(shown_errors: Sequence[ShownError]) -> list[str]:
    """What these errors' scores are exact for: one sentence for each way in which they were scored."""
    alike: dict[tuple[Any, ...], list[ShownError]] = {}
    for shown in shown_errors:
        alike.setdefault((shown.error["exact_for"], shown.error["engine"]), []).append(shown)
    if len(alike) == 1:
        return [_exactness(shown_errors)]
    return [f"Test rows {some([shown.name for shown in group])}: {_exactness(group)}" for group in alike.values()]


def _exactness(alike: Sequence[ShownError]) -> str:
    error, suspects = alike[0].error, alike[0].suspects
    if error["exact_for"] != "refit":
        fidelities = [shown.error["fidelity"] for shown in alike]
        shares = " to ".join(dict.fromkeys(map(_percent, (min(fidelities), max(fidelities)))))
        subject = f"a stand-in for retraining that explains {shares} of how real refits vary"
    elif suspects:
        subject = f"refits of the model with all but {counted(suspects, 'suspect')} held as labelled"
    else:
        subject = "refits of the model"
    if error["engine"] == "sampling":
        return f"Estimated from sampled worlds, for {subject}."
    if pd.notna(named := error.get("named")):
        rest = f"for p_fixed and the first {named} labels, and by a Fourier transform for the others"
        return f"Exact for {subject}, counted by PySDD {rest}."
    return f"Exact for {subject}, counted by {ENGINE_NAMES[error['engine']]}."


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
