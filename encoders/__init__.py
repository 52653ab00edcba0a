"""Encoders say what `fixed` is, as a network that any engine can score."""

from psi_exact.encoders.catalogue import register_gray_box
from psi_exact.encoders.direct import threshold
from psi_exact.encoders.encoder import encode
from psi_exact.encoders.users_network import from_pgmpy

__all__ = ["encode", "from_pgmpy", "register_gray_box", "threshold"]
