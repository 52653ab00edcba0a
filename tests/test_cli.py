import pandas as pd
import pytest
from conftest import ROOT

from psi_exact.cli.main import main

SMALL = ROOT / "datasets" / "votes_small"


def explain(*options, folder=SMALL):
    return main(
        [
            "explain",
            str(folder / "train.csv"),
            str(folder / "test.csv"),
            "--label",
            "label",
            *map(str, options),
        ]
    )


@pytest.mark.parametrize("model", ["naive-bayes", "stump", "knn"])
def test_the_example_blames_a_planted_error(model, tmp_path, capsys):
    assert explain("--model", model, "--out", tmp_path / "out.csv") == 0
    assert "Exact for refits of the model, counted by PySDD" in capsys.readouterr().out
    listed = pd.read_csv(tmp_path / "out.csv")
    assert listed.groupby("train_row")["blame"].sum().idxmax() in pd.read_csv(SMALL / "planted.csv")["train_row"].values


def test_an_input_is_never_written_over(capsys):
    assert explain("--out", SMALL / "test.csv") == 2
    assert "input file" in capsys.readouterr().err
