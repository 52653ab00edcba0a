"""The command's named models, and the tables as a user's own model takes them."""
