"""The forms that `fixed` can take, and what each can answer. `rule.py` names the three."""
