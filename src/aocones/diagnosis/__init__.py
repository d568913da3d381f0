"""Classifying eyes from their mosaics, with a classifier that a user trains on their own cohort."""
