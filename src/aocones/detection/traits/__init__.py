"""What the pixels show of cones that have been found: their modality, their diameters and their reflectance.

Each function reads an image in bands, so a montage of any size takes little memory.
"""

__all__ = ["diameters", "measure", "modality", "patches", "reflectance"]
