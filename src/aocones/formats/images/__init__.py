"""TIFF, PNG, BMP and JPEG files as a `PixelSource`.

Pixels keep their bit depth, and come upright and square. A huge TIFF stays on disk, and a montage in layers stays in
its files.
"""

__all__ = ["banded", "layers", "planes", "pyramids", "reading", "samples", "stored"]
