"""What the page can show of an image: its own pixels, its pair's, its other layers and tiles, and other visits.

Every picture lies on the image's own pixels, and is cut into squares. Level n is reduced 2ⁿ times.
"""

__all__ = ["gallery", "squares", "tints", "visits"]
