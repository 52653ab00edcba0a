"""Questions that take further fits of the real model: repairs, checks, and several errors at once."""
