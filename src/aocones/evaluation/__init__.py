"""Scores of detections against manual marks, and of classifiers against labels.

It takes arrays and returns frozen scores. Images of one subject are never treated as independent.
"""

__all__ = ["agreement", "classification", "comparison", "folds", "matching"]
