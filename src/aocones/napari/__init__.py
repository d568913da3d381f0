"""The napari plugin: a reader of results folders, a list of their images, and a widget that detects cones in a layer.

napari finds them through `napari.yaml`; nothing else in aocones imports them, and they write nothing. Only `widgets`
needs Qt. aocones gives positions as x, y and napari as y, x: `layers` is the one place that turns them.
"""

__all__ = ["reader", "widgets"]
