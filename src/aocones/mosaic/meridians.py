"""Places on a montage, by their distance and direction from the foveal centre."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aocones.core.detection import Coverage, Detection
from aocones.core.types import Array
from aocones.core.window import Window

Eye = Literal["OD", "OS"]
MERIDIANS = ("nasal", "temporal", "superior", "inferior")
HALF_WEDGE = np.pi / 8
_EDGES_UM = np.r_[0:500:50, 500:1500:100, 1500:12001:250].astype(float)
_SAMPLES = 48
"""A band's areas are measured at this many places each way."""
_SMEAR_UM = 15
"""Wider than the spacing of cones anywhere near the fovea."""
_LEAST_AREA_UM2 = 900
"""Just under the area of the innermost band."""
_LEAST_IMAGED_SHARE = 0.04
"""About 90 of a band's sampled places, below which its area is poorly measured."""


@dataclass(frozen=True)
class Frame:
    """The foveal centre of an image in fundus view: superior retina at the top, nasal to the right in a right eye."""

    x: float
    y: float
    eye: Eye
    um_per_px: float

    def bearing(self, meridian: str) -> float:
        """The meridian's direction, in radians clockwise from the image's x axis."""
        nasal = 0 if self.eye == "OD" else np.pi
        return {"nasal": nasal, "temporal": np.pi - nasal, "superior": -np.pi / 2, "inferior": np.pi / 2}[meridian]

    def place(self, meridian: str, eccentricity_um: Array, turn: Array) -> Array:
        """The x, y of the places at these eccentricities, `turn` radians off the meridian."""
        offsets = eccentricity_um / self.um_per_px * np.exp(1j * (self.bearing(meridian) + turn))
        return np.column_stack([self.x + offsets.real.ravel(), self.y + offsets.imag.ravel()])

    def offsets_um(self, xy: Array) -> Array:
        """Each position's offset from the foveal centre, as a complex number."""
        offsets: Array = (xy[..., 0] - self.x + 1j * (xy[..., 1] - self.y)) * self.um_per_px
        return offsets


@dataclass(frozen=True, eq=False)
class Band:
    """One step of a profile: part of a ring, within a meridian's wedge."""

    meridian: str
    eccentricity_um: float
    """The mean over its gradable area, or over its imaged area if little is gradable."""
    count: float
    """A cone on a ring's smeared edge counts in part."""
    cones: Array
    """The numbers of the cones that lie in it."""
    coverage: Coverage


def profiles(found: Detection, frame: Frame) -> list[Band]:
    """Every band that lies on imaged retina, whether or not it is gradable or holds cones."""
    offsets, bands = frame.offsets_um(found.points.xy), []
    shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    # A ring's edge is smeared, or a whole row of cones would fall on one side of it.
    edges = _EDGES_UM[:, None] + _SMEAR_UM * (shares * 19 % 1 - 0.5) * (_EDGES_UM > 0)[:, None]
    for meridian in MERIDIANS:
        turned = offsets * np.exp(-1j * frame.bearing(meridian))
        in_wedge = np.flatnonzero(np.abs(turned.imag) < np.tan(HALF_WEDGE) * turned.real)
        distances = np.abs(turned[in_wedge])
        order = np.argsort(distances)
        outwards, distances = in_wedge[order], distances[order]
        rings = np.split(outwards, np.searchsorted(distances, _EDGES_UM[1:]))
        counts = np.diff(np.searchsorted(distances, edges).mean(axis=1))
        for inner, outer, count, cones in zip(edges, edges[1:], counts.tolist(), rings, strict=False):
            # Each sample stands for nearly the same area.
            radii, turns = np.sqrt(inner**2 + shares[:, None] * (outer**2 - inner**2)), (2 * shares - 1) * HALF_WEDGE
            places = frame.place(meridian, radii, turns)
            shown = Window.of(found.points.shape).holds(places)
            gradable, imaged = found.areas.gradable_at(places) & shown, found.areas.imaged_at(places) & shown
            area_um2 = HALF_WEDGE * np.mean(outer**2 - inner**2)
            least = max(_LEAST_AREA_UM2 / area_um2, _LEAST_IMAGED_SHARE)
            if imaged.mean() >= least:
                middle = float(radii.ravel()[gradable if gradable.mean() >= least else imaged].mean())
                kinds = imaged, gradable, found.areas.hidden_at(places) & shown
                coverage = Coverage(*(round(kind.mean() * area_um2 / frame.um_per_px**2) for kind in kinds))
                bands.append(Band(meridian, middle, count, cones, coverage))
    return bands
