"""What `bench` keeps of a stopped run, and what it writes."""

import os
import time

import numpy as np
import pandas as pd
import pytest
from command import run as command

import psi_exact


def halves(case, samples, seed):
    return [0.5 + seed / samples] * 3


def run(method, **options):
    return psi_exact.bench({"mine": method}, ["worked"], samples=[10, 100], seeds=2, baselines=False, **options)


def test_a_stopped_run_goes_on_where_it_was(tmp_path):
    calls, path = [], tmp_path / "runs.csv"

    def method(case, samples, seed):
        calls.append((samples, seed))
        if len(calls) == 2:
            raise ValueError("once,\nonly")
        if len(calls) == 4:
            raise KeyboardInterrupt
        return halves(case, samples, seed)

    with pytest.raises(KeyboardInterrupt):
        run(method, resume=path)
    assert pd.read_csv(path)["rms_error"].notna().tolist() == [True, False, True]
    path.write_bytes(path.read_bytes() + b"a line cut sh")
    with pytest.warns(UserWarning, match="not made again"):
        runs = run(method, resume=path)
    assert calls[4:] == [(10, 1), (100, 1)]
    pd.testing.assert_frame_equal(runs.drop(columns="seconds"), run(halves).drop(columns="seconds"))
    assert len(pd.read_csv(path)) == 5


def test_runs_of_code_that_has_changed_are_not_taken_over(tmp_path):
    errors = []
    for guess in (0.5, 0.6):
        (source := tmp_path / "mine.py").write_text(f"def guess(*run):\n    return [{guess}] * 3\n")
        exec(compile(source.read_text(), source, "exec"), names := {})
        errors.append(run(names["guess"], resume=tmp_path / "runs.csv")["rms_error"][0])
    assert errors[0] != errors[1]
    with pytest.raises(psi_exact.InputError, match="will not be written over"):
        run(halves, resume=source)


def test_a_function_that_hangs_or_crashes_costs_one_run():
    def method(case, samples, seed):
        time.sleep(600 * (seed == 1))
        return os._exit(1) if seed == 2 else [0.5] * 3

    runs = psi_exact.bench({"mine": method}, ["worked"], samples=[10], seeds=3, baselines=False, timeout=1)
    assert runs["rms_error"].notna().tolist() == [True, False, False]
    assert "ran for more than 1 s" in runs["failure"][1]
    assert "ended its process" in runs["failure"][2]


RUNS = pd.DataFrame(
    {"case": "a_1", "method": "x|y & {z}", "samples": 1000, "rms_error": [0.1, 0.2, 0.3, np.nan], "seconds": 2.0}
)


def test_the_table_has_standard_errors_and_keeps_names_as_text():
    assert r"| a\_1 | x\|y \& {z} | 1,000 | - | 0.2 ± 0.058 | - | - | 2 | 3 of 4 |" in psi_exact.bench_table(RUNS)
    latex = psi_exact.bench_table(RUNS, "latex")
    assert r"a\_1 & x\textbar{}y \& \{z\} & 1,000 & - & 0.2 $\pm$ 0.058 & - & - & 2 & 3 of 4 \\" in latex
    assert "| 2.25 ± 2.2 |" in psi_exact.bench_table(RUNS.assign(seconds=[0, 0, 0, 9]))


def test_a_file_of_runs_with_fewer_measures_is_kept(tmp_path):
    run(halves, resume=(path := tmp_path / "runs.csv"))
    pd.read_csv(path, dtype=str).drop(columns=["calls", "rank_correlation"]).to_csv(path, index=False)
    with pytest.warns(UserWarning, match="not made again"):
        assert run(halves, resume=path)["rms_error"].tolist() == run(halves)["rms_error"].tolist()


@pytest.mark.parametrize(("n_cases", "n_panels"), [(0, 0), (2, 4), (7, 7)])
def test_the_plot_fits_a_page_and_has_a_band_over_the_seeds(n_cases, n_panels):
    figure = psi_exact.bench_figure(pd.concat([RUNS[:0], *(RUNS.assign(case=str(k)) for k in range(n_cases))]))
    assert (figure.get_size_inches() <= [6.5, 9]).all()
    bands = [axes.collections[0].get_paths()[0].vertices[:, 1] for axes in figure.axes]
    assert [(band.min(), band.max()) for band in bands] == [(0.1, 0.3)] * n_panels


def test_the_command_runs_every_method_that_is_named(tmp_path):
    (file := tmp_path / "mine.py").write_text("low = lambda *_: [0.1] * 3\nhigh = lambda *_: [0.9] * 3\n")
    methods = [f"{file}:low", f"{file}:high"]
    options = ["--case", "worked", "--samples", 10, "--seeds", 1, "--no-baselines", "--out", tmp_path / "runs.csv"]
    assert command("bench", "--method", methods[0], "--method", f"high={methods[1]}", *options).code == 0
    assert pd.read_csv(tmp_path / "runs.csv")["method"].tolist() == [methods[0], "high"]
    refused = command("validate", "--method", methods[0], "--method", methods[1], "--case", "worked")
    assert (refused.code, "--method: is given twice" in refused.err) == (2, True)
