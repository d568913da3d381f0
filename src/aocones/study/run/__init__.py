"""The whole job: from folders of tiles to each eye's rate of loss and the cohort's report.

Each visit is stitched into a folder of its own, and the montages then go through one batch. Both steps keep their work.
"""

__all__ = ["run"]
