"""The steps of `psi-exact review`, in order."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from psi_exact.analysis.error_sample import ENOUGH_ERRORS
from psi_exact.api.result import Result
from psi_exact.base.answers import Findings
from psi_exact.base.errors import InputError
from psi_exact.cli.flags import speller
from psi_exact.cli.labels import facts, scoring
from psi_exact.cli.labels.corrections import changes_beside, for_test_rows, write_cleaned, write_corrections
from psi_exact.cli.labels.inputs import input_files, read_inputs, require_compatible
from psi_exact.cli.labels.sources import sources_of
from psi_exact.cli.progress import Bar
from psi_exact.cli.text import printable
from psi_exact.cli.writing import require_outputs
from psi_exact.live.answers import Answers, sole_use
from psi_exact.live.review import Files, Review
from psi_exact.live.scorer import Scorer
from psi_exact.live.sitting import sit
from psi_exact.report.summary import MOST_CAUSES
from psi_exact.tables.corrected.writing import beside_original, require_correctable
from psi_exact.tables.tables import Tables

FIRST_ERRORS = 40  # of many, that the first screen waits for. All are scored behind it.


def review_files(options: Namespace) -> None:
    def announce(url: str) -> None:
        content = review.round()["content"]
        causes = [cause["text"] for cause in content["causes"][:MOST_CAUSES]]
        _say(content["headline"], *causes, *content["progress"], *content["payoff"], "", f"Review at {url}")
        _say(f"Each answer is saved in {options.answers}. Press Finish in the page to write {options.corrected}.")

    with opened_review(options) as review:
        try:
            sit(review, options.port, not options.no_browser and sys.stdout.isatty(), announce)
        except (SystemExit, KeyboardInterrupt):
            _say("", f"Your answers are in {options.answers}. Run the same command to go on, or to finish.")
            raise
    _say("", *review.conclusion)


@contextmanager
def opened_review(options: Namespace) -> Iterator[Review]:
    require_compatible(options)
    options.answers = options.answers or beside_original(options.train, "verified", ".csv")
    options.corrected = options.corrected or beside_original(options.train, "corrected")
    options.cleaned = options.cleaned or options.corrected.with_name(beside_original(options.train, "cleaned").name)
    if options.answers.suffix.lower() != ".csv":
        raise InputError(f"--answers {options.answers}: the name must end in .csv.")
    earlier = [path for path in options.verified if path.resolve() != options.answers.resolve()]
    corrected = {
        "corrected": options.corrected,
        "corrected's test rows": for_test_rows(options.corrected, options.test),
    }
    cleaned = {"cleaned": options.cleaned, "cleaned's list of changes": changes_beside(options.cleaned)}
    require_outputs({"answers": options.answers, **corrected, **cleaned}, [*input_files(options), *earlier])
    with sole_use(options.answers):
        inputs = read_inputs(options)
        for path in (options.corrected, options.cleaned):
            require_correctable(inputs.tables.train.origin, path)
        sources = sources_of(inputs, options)
        answers = Answers.of_tables(options.answers, inputs.tables, inputs.verified)
        inputs = replace(inputs, verified=answers.findings)
        with Bar(options.quiet) as bar:
            bar.start("scoring")
            explainer = scoring.explainer_of(inputs, options, bar)
            has_many = sum(len(fold.error_rows) for fold in explainer.folds) > ENOUGH_ERRORS
            start = Result.of(explainer, FIRST_ERRORS if has_many else None)
            bar.start("ranking")
            stated = partial(facts.of_run, inputs=inputs, options=options)
            scorer = Scorer(start, sources, options.top, stated, speller(options))
            write = partial(_write, inputs.tables, options)
            review = Review(
                scorer, answers, Files(list(filter(None, corrected.values())), list(cleaned.values()), write)
            )
        with review:
            yield review


def _write(tables: Tables, options: Namespace, findings: Findings, cleaned_rows: Any) -> list[str]:
    sentences = write_corrections(tables, findings, options.corrected)
    if cleaned_rows is not None:
        sentences.append(write_cleaned(tables.train, findings, cleaned_rows, options.cleaned))
    return sentences


def _say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)
