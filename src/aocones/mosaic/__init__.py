"""Measuring a mosaic, from its points or its pixels."""
