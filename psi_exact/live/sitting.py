"""Serving a review until the person ends it, for the command and for Python."""

import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from psi_exact.analysis.explanation import Explanation
from psi_exact.learners.fingerprints import Verified, require_unmoved
from psi_exact.live.answers import Answers, sole_use
from psi_exact.live.review import Files, Review
from psi_exact.live.scorer import Scorer, changes_to
from psi_exact.live.server import serving
from psi_exact.report.page_data import answers_in
from psi_exact.report.sources import Sources
from psi_exact.tables.verified import Part

WAKE_SECONDS = 0.2  # on Windows, a wait without a limit heeds no signal
LISTED = 5
DIGITS_IN_NAME = 8
Reviewed = TypeVar("Reviewed", bound=Explanation)


def sit(review: Review, port: int, opens_browser: bool, announce: Callable[[str], None]) -> None:
    """`announce` is given the address."""
    with serving(review, port) as served:
        announce(served.url)
        if opens_browser:
            webbrowser.open(served.url)
        while not served.finished.wait(WAKE_SECONDS):
            pass


def reviewed(
    result: Reviewed, path: Path | None, port: int, opens_browser: bool, facts: Callable[[Any], Sequence[str]]
) -> Reviewed:
    """The result with the answers that the file has at the end, whether that came by Finish or by an interrupt."""
    sources, tables = Sources.of(result, all_test_rows=True), result._of_all.rows.tables
    path = path or Path(f"verified-{sources.digest[-DIGITS_IN_NAME:]}.csv")
    test_labels = None if result.is_one_table else sources.test_labels

    def require_in_place(found: Verified) -> None:
        require_unmoved(found, tables[0], sources.labels.index)
        if test_labels is not None:
            require_unmoved(found, tables[1], test_labels.index, of_test=True)

    def with_answers(before: Reviewed) -> Reviewed:
        is_same = answers.findings == answers_in(before)
        return before if is_same else before.update(changes_to(before, answers.findings))

    def announce(url: str) -> None:
        print(f"Review at {url}\nEach answer is saved in {path}. Press Finish in the page to go on here.", flush=True)

    with sole_use(path):
        parts = Part.both(sources.labels, None, test_labels, None)
        answers = Answers(path, parts, sources.fingerprint_of, require_in_place, answers_in(result))
        result = with_answers(result)
        with Review(Scorer(result, sources, LISTED, facts, str), answers, Files()) as review:
            try:
                sit(review, port, opens_browser, announce)
            except KeyboardInterrupt:
                print(f"The review was stopped. The result has your answers so far, and so does {path}.")
    return with_answers(result)
