"""Other ways of counting: the papers' density maps, and the classical Delaunay method.

They cannot tell retina from noise, so each counts only within the area that the bundled model can grade, and is checked
against its count.
"""

__all__ = ["density", "recount"]
