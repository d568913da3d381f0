"""Correcting cones in the browser."""
