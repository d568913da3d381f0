"""Finding the same cones in two images, and the warp from one to the other.

A match is accepted only if it is far better than chance; otherwise a `RegistrationError` is raised.
"""

__all__ = ["register", "view"]
