"""Loading a model that the user has saved."""

import zipfile
from pathlib import Path
from typing import Any

import joblib

from psi_exact.base.errors import InputError, Option
from psi_exact.learners.models import require_classifier
from psi_exact.tables.formats.grid import parsed_as
from psi_exact.tables.limits import require_within


def load_model(path: Path, trust_type: list[str], let_pickle_run_code: bool) -> Any:
    require_within(path, "bytes unpacked", path.stat().st_size)
    if zipfile.is_zipfile(path):
        model = _load_skops(path, trust_type)
    elif let_pickle_run_code:
        with parsed_as(path, "a pickle"):
            model = joblib.load(path)
    else:
        raise InputError(
            f"{path} is not a skops file. Loading a pickle runs any code in it: if you made this one yourself, pass ",
            Option("let_pickle_run_code", True),
            ". Or save the model with skops.io.dump.",
        )
    require_classifier(model)
    return model


def _load_skops(path: Path, trust_type: list[str]) -> Any:
    from skops import io

    with parsed_as(path, "a skops file"):
        with zipfile.ZipFile(path) as archive:
            require_within(path, "bytes unpacked", sum(part.file_size for part in archive.infolist()))
        if unknown := [name for name in io.get_untrusted_types(file=path) if name not in trust_type]:
            raise InputError(
                f"{path} holds types that skops does not vouch for. If you trust them, pass ",
                Option("trust_type", unknown),
            )
        return io.load(path, trusted=trust_type)
