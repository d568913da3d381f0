"""The papers' counters, which draw a density map: MTSSL with its ablations, and CoDE.

Each exports a model folder whose card says how to read the map.
"""

__all__ = ["code", "mtssl", "settings"]
