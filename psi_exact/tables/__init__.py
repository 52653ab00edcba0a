"""From the user's files to typed columns, and the named models that take them."""
