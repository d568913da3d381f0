"""Seeded retinal images with known answers."""
