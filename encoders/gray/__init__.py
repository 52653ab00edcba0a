"""Gray boxes: stand-ins for refits that are linear in the labels."""
