"""Encoders say what `fixed` is, as a network that any engine can score."""

from psi_exact.encoders.direct import threshold
from psi_exact.encoders.encoder import encode

__all__ = ["encode", "threshold"]
