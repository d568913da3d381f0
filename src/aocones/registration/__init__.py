"""Finding the same retina in two images, and the warp from one to the other.

A match is accepted only if it is far better than chance; otherwise two visits raise a `RegistrationError`, and two
tiles have no overlap.
"""

__all__ = ["overlap", "register", "shortlist", "view", "warp"]
