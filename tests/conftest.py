import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from paths import ROOT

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
