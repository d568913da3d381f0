"""Scoring models, saved detections and graders against manual marks.

`evaluate.evaluate_study` is the way in.
"""

__all__ = ["evaluate", "grader_trials", "scores"]
