"""The whole job: from folders of tiles to each eye's rate of loss and the cohort's report."""

__all__ = ["run"]
