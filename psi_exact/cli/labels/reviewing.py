"""The steps of `psi-exact review`, in order."""

import sys
import webbrowser
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from psi_exact.base.errors import InputError
from psi_exact.cli.flags import speller
from psi_exact.cli.labels import facts, scoring
from psi_exact.cli.labels.corrections import for_test_rows, write_corrections
from psi_exact.cli.labels.inputs import input_files, read_inputs, require_compatible
from psi_exact.cli.labels.sources import sources_of
from psi_exact.cli.progress import Bar
from psi_exact.cli.text import printable
from psi_exact.cli.writing import require_outputs
from psi_exact.live.answers import Answers, sole_use
from psi_exact.live.review import Review
from psi_exact.live.scorer import Scorer
from psi_exact.live.server import serving
from psi_exact.tables.corrected.writing import beside_original, require_correctable

WAKE_SECONDS = 0.2  # on Windows, a wait without a limit heeds no signal


def review_files(options: Namespace) -> None:
    with opened_review(options) as review, serving(review, options.port) as served:
        content = review.round()["content"]
        _say(
            content["headline"],
            *content["causes"],
            *content["progress"],
            *content["payoff"],
            "",
            f"Review at {served.url}",
        )
        _say(f"Each answer is saved in {options.answers}. Press Finish in the page to write {options.corrected}.")
        if not options.no_browser and sys.stdout.isatty():
            webbrowser.open(served.url)
        try:
            while not served.finished.wait(WAKE_SECONDS):
                pass
        except (SystemExit, KeyboardInterrupt):
            _say("", f"Your answers are in {options.answers}. Run the same command to go on, or to finish.")
            raise
    _say("", *review.conclusion)


@contextmanager
def opened_review(options: Namespace) -> Iterator[Review]:
    require_compatible(options)
    options.answers = options.answers or beside_original(options.train, "verified", ".csv")
    options.corrected = options.corrected or beside_original(options.train, "corrected")
    if options.answers.suffix.lower() != ".csv":
        raise InputError(f"--answers {options.answers}: the name must end in .csv.")
    earlier = [path for path in options.verified if path.resolve() != options.answers.resolve()]
    corrected = {
        "corrected": options.corrected,
        "corrected's test rows": for_test_rows(options.corrected, options.test),
    }
    require_outputs({"answers": options.answers, **corrected}, [*input_files(options), *earlier])
    with sole_use(options.answers):
        inputs = read_inputs(options)
        require_correctable(inputs.tables.train.origin, options.corrected)
        answers = Answers(options.answers, inputs.tables, inputs.verified)
        inputs = replace(inputs, verified=answers.findings)
        with Bar(options.quiet) as bar:
            bar.start("scoring")
            start = scoring.score(inputs, options, bar)
            bar.start("ranking")
            stated = partial(facts.of_run, inputs=inputs, options=options)
            scorer = Scorer(start, sources_of(inputs), options.top, stated, speller(options))
            conclude = partial(write_corrections, inputs.tables, path=options.corrected)
            review = Review(scorer, answers, list(filter(None, corrected.values())), conclude)
        with review:
            yield review


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)
