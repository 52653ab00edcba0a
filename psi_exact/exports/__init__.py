"""Networks and circuits in the formats of other tools."""
