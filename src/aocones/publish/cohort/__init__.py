"""A study as a cohort: its groups' statistics, its z-score maps, and its controls as a norm.

A confocal image and its split image are one place. No row that may have lost its cones is left out of a figure: it is
in the figure's second case. Whatever is left out for another reason is counted.
"""

__all__ = ["gathering", "results", "rows", "saving", "text", "z_maps"]
