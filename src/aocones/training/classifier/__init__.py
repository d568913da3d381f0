"""The papers' classifier of eyes, CoDED, and its baseline on raw pixels.

It takes pictures and labels. `aocones.diagnosis` decides which subjects it learns from.
"""

__all__ = ["coded", "network"]
