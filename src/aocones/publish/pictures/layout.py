"""The picture of where an eye's tiles lie, and how firmly they are joined."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D

from aocones.core.types import Array
from aocones.manifest.positions import video_number
from aocones.publish.pictures.figures import new_figure, to_png
from aocones.stitching.layout import Piece
from aocones.stitching.tile import Tile

_JOINS = {"Firm join": ("#1b7837", 1.0, "-"), "Weak join": ("#d95f02", 2.2, "--"), "Given place": ("#2166ac", 2.2, ":")}
_LONGEST_NAME = 14


def draw_layout(pieces: Sequence[Piece], tiles: Sequence[Tile], labels: Sequence[str]) -> bytes:
    """The pieces side by side at one scale. Where they lie in the picture says nothing of where they lie in the eye."""
    side = float(np.median([max(tile.shape) for tile in tiles]))
    origins, names = _shelved(pieces, 0.5 * side), _short_names(labels)
    width, height = np.max([origin + piece.shape[::-1] for origin, piece in zip(origins, pieces, strict=True)], axis=0)
    inches_a_px = min(1.6 / side, 16 / max(width, height))
    figure = new_figure(max(6, width * inches_a_px + 0.4), height * inches_a_px + 1.2)
    axes, outlines = figure.add_subplot(), []
    lines: dict[str, list[Array]] = {kind: [] for kind in _JOINS}
    points = float(np.clip(12 * side * inches_a_px, 3, 9))
    for piece, origin in zip(pieces, origins, strict=True):
        centres = {tile: warp.forward(tiles[tile].centre[None])[0] + origin for tile, warp in piece.warps.items()}
        outlines += [warp.forward(tiles[tile].corners) + origin for tile, warp in piece.warps.items()]
        for tile, (x, y) in centres.items():
            axes.text(x, y, names[tile], size=points, ha="center", va="bottom", parse_math=False, in_layout=False)
        for join in piece.joins:
            kind = "Given place" if join.is_given else "Weak join" if piece.is_weak(join) else "Firm join"
            lines[kind].append(np.array([centres[join.first], centres[join.second]]))
        axes.text(
            origin[0], origin[1], f"Piece {piece.number}", size=points + 1, weight="bold", va="bottom", in_layout=False
        )
    axes.add_collection(PolyCollection(outlines, facecolors=(0.4, 0.45, 0.5, 0.13), edgecolors="0.55", linewidths=0.5))
    for kind, (colour, weight, dashes) in _JOINS.items():
        axes.add_collection(LineCollection(lines[kind], colors=colour, linewidths=weight, linestyles=dashes))
    axes.set(xlim=(-0.05 * side, width + 0.05 * side), ylim=(height + 0.05 * side, -0.25 * side), aspect="equal")
    axes.set_axis_off()
    key = [
        Line2D([], [], color=colour, lw=weight, ls=dashes, label=kind)
        for kind, (colour, weight, dashes) in _JOINS.items()
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return to_png(figure, 120)


def _shelved(pieces: Sequence[Piece], gap: float) -> list[Array]:
    """The top left corner of each piece, in rows."""
    area = sum((piece.shape[0] + gap) * (piece.shape[1] + gap) for piece in pieces)
    widest, origins = max(1.3 * math.sqrt(area), *(piece.shape[1] for piece in pieces)), []
    x = y = bottom = 0.0
    for piece in pieces:
        if x + piece.shape[1] > widest:
            x, y = 0, bottom + gap
        origins.append(np.array([x, y]))
        x, bottom = x + piece.shape[1] + gap, max(bottom, y + piece.shape[0])
    return origins


def _short_names(labels: Sequence[str]) -> list[str]:
    """Video numbers; or the parts in which the names differ; or else the tiles' numbers in the table, from 1."""
    videos = [video_number(label) for label in labels]
    if None not in videos and len(set(videos)) > len(videos) / 2:
        return [f"{video:04}" for video in videos]
    start, end = (_shared_length([label[::way] for label in labels]) for way in (1, -1))
    names = [label[start : len(label) - end].encode(errors="replace").decode() for label in labels]
    return (
        names
        if all(0 < len(name) <= _LONGEST_NAME for name in names)
        else [f"#{at}" for at in range(1, len(labels) + 1)]
    )


def _shared_length(texts: Sequence[str]) -> int:
    """How many characters they all start with."""
    return next((at for at, letters in enumerate(zip(*texts, strict=False)) if len(set(letters)) > 1), 0)
