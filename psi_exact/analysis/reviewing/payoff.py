"""Whether it still pays to check labels."""

from dataclasses import dataclass

import pandas as pd

from psi_exact.analysis.verdicts import UNLIKELY

STRETCH = 20  # checks: a few minutes' work, and enough of them to tell a rate
LEAST_YIELD = 0.1  # wrong labels found per check


@dataclass(frozen=True)
class Payoff:
    """What the last checks found, and what the next ones are expected to.

    Attributes
    ----------
    last_checks, last_wrong : up to 20 of the latest findings, and the corrections among them.
    next_checks, next_wrong : up to 20 rows at the top of the ranking, and the wrong labels to expect among them.
    open_errors : the errors of which wrong labels are not an unlikely cause.
    """

    last_checks: int
    last_wrong: int
    next_checks: int
    next_wrong: float
    open_errors: int

    @property
    def pays(self) -> bool:
        """The prior can miss wrong labels, so a low forecast counts only once a stretch of checks has borne it out."""
        if not self.open_errors or not self.next_checks:
            return False
        has_dried_up = self.last_checks == STRETCH and self.last_wrong < LEAST_YIELD * STRETCH
        return not (has_dried_up and self.next_wrong < LEAST_YIELD * self.next_checks)


def payoff(errors: pd.DataFrame, ranking: pd.DataFrame, verified: pd.DataFrame) -> Payoff:
    last, ahead = verified.tail(STRETCH), ranking["prior"][ranking["prior"] > 0].head(STRETCH)
    n_wrong, n_open = (last["label"] != last["verified_label"]).sum(), (errors["verdict"] != UNLIKELY).sum()
    return Payoff(len(last), int(n_wrong), len(ahead), float(ahead.sum()), int(n_open))
