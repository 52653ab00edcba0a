"""The Fourier transform of a sum with each row left out in turn. `spectrum.py` leads."""
