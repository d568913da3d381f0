"""Detections against manual marks."""
