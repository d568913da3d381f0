"""Classifiers of eyes, trained on the user's own cohort, for research use only.

Every score is from subjects that were left out, beside a control with shuffled labels. A classifier answers "cannot
tell" where it has no grounds for more.
"""

__all__ = ["card", "commands", "predict"]
