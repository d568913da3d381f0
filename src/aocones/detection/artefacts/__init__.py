"""Faults of instruments and of exported files, which would otherwise pass for cones or for their loss.

`screening.screen` is the way in. It repairs what can be repaired and names what cannot. An image with none of these
faults comes back as it is, and the tests for them take a small part of the time that the network does.
`smears` comes after the network, since it looks at where the cones are.
"""

__all__ = ["screening", "smears"]
