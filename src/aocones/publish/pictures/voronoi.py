"""Voronoi cells, coloured by their number of sides."""

import cv2
import numpy as np

from aocones.core.detection import Detection
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.mosaic.cells import find_cells

SIDE_COLOURS = {4: "#7b3294", 5: "#56b4e9", 6: "#dfe8e2", 7: "#f0b429", 8: "#d55e00"}
"""4 stands for fewer too, and 8 for more."""
_MOST_CONES = 700
"""Of an image with more cones than this, only about so many near the middle are drawn."""
_SIDE = 440
"""The picture's longer side, in pixels."""
_SHIFT = 4
"""How many bits of a corner's coordinates OpenCV takes as a fraction of a pixel."""


def draw_voronoi(found: Detection) -> tuple[str, Array] | None:
    """A caption and a picture: of the whole image, or of a part small enough for its cells to show."""
    xy, window, caption = found.points.xy, Window.of(found.points.shape), "Voronoi cells"
    if len(xy) > _MOST_CONES:
        centre = xy[np.argmin(np.abs(xy - np.median(xy, axis=0)).max(axis=1))]
        side = 2 * np.partition(np.abs(xy - centre).max(axis=1), _MOST_CONES)[_MOST_CONES]
        window, caption = Window.around(centre, side).within(window), "Voronoi cells near the middle"
    cells = find_cells(xy, window, found.areas)
    if not cells.bound.any():
        return None
    zoom = _SIDE / max(window.width, window.height)
    picture = np.full((max(1, round(window.height * zoom)), max(1, round(window.width * zoom)), 3), 255, np.uint8)
    places = (cells.xy - (window.left, window.top)) * zoom
    diagram = cv2.Subdiv2D((-9 * _SIDE, -9 * _SIDE, 19 * _SIDE, 19 * _SIDE))
    numbers = np.array([diagram.insert(place) for place in places.tolist()])
    facets = diagram.getVoronoiFacetList(numbers[cells.bound].tolist())[0]
    outlines = [np.rint(np.asarray(facet) * 2**_SHIFT).astype(np.int32) for facet in facets]
    colours = {sides: tuple(bytes.fromhex(colour[1:])[::-1]) for sides, colour in SIDE_COLOURS.items()}
    for outline, sides in zip(outlines, cells.sides[cells.bound].clip(4, 8).tolist(), strict=False):
        cv2.fillConvexPoly(picture, outline, colours[sides], cv2.LINE_8, _SHIFT)
    cv2.polylines(picture, outlines, True, (90, 80, 70), 1, cv2.LINE_AA, _SHIFT)
    for place in np.rint(places).astype(int).tolist():
        cv2.circle(picture, place, 1, (60, 50, 40), -1)
    return caption, picture
