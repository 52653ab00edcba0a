import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from paths import ROOT

from psi_exact.encoders.calibration import encoder
from psi_exact.encoders.gray import linear, losses

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # cases are drawn from a seed, which does not shrink
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def votes():
    """X and y for training, then for testing. Class 1 is republican."""
    tables = [pd.read_csv(ROOT / "datasets" / "votes" / f"{part}.csv") for part in ("train", "test")]
    return [
        part.to_numpy().astype(int)
        for table in tables
        for part in (table.drop(columns="label") == "y", table["label"] == "republican")
    ]


@pytest.fixture
def stale_formula(monkeypatch):
    """As if a later scikit-learn gave a linear model's penalty another meaning."""
    monkeypatch.setattr(linear, "_objective", lambda *_: linear._Objective(losses.half_squared, 3000.0))


@pytest.fixture
def poor_gray_box(stale_formula, monkeypatch):
    """The stale formula, with the refits that would catch it turned off."""
    monkeypatch.setattr(encoder, "CLOSE_ENOUGH", float("inf"))
