"""Statistics of groups of subjects: density, the rate of change, repeatability and the size of a trial.

Typed observations go in and typed estimates come out; nothing here knows of images or files. The subject is the unit
of every interval. A figure that rests on too few subjects is withheld with its reason, and one that depends on
whether cones are hidden or lost spans both cases. Only `mixed` loads statsmodels, and only when it has a model to fit.
"""

__all__ = ["density", "estimates", "observations", "rates", "repeatability", "trials"]
