"""Simulated retinas and their images, with the true position of every cone.

The same settings and seed give the same image.
"""

__all__ = ["course", "degrade", "packing", "retina", "scene", "textures", "tiles"]
