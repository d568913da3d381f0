"""Places on a montage, by their distance and direction from the foveal centre."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.types import Array, Shape
from aocones.core.window import Window

Eye = Literal["OD", "OS"]
MERIDIANS = ("nasal", "temporal", "superior", "inferior")
HALF_WEDGE = np.pi / 8
_EDGES_UM = np.r_[0:500:50, 500:1500:100, 1500:12001:250].astype(float)
_SAMPLES, _SMEAR_UM = 48, 15
_LEAST_AREA_UM2 = 900
_WHOLLY_GRADABLE = 0.98
_RADIAL_PLAY = 0.1
"""A window may move this share of its eccentricity in or out, and to the edge of its meridian's wedge."""


@dataclass(frozen=True)
class Frame:
    """An image in fundus view: superior retina at the top, and nasal retina to the right in a right eye."""

    x: float
    y: float
    eye: Eye
    um_per_px: float

    def bearing(self, meridian: str) -> float:
        """Clockwise from the image's x axis."""
        nasal = 0 if self.eye == "OD" else np.pi
        return {"nasal": nasal, "temporal": np.pi - nasal, "superior": -np.pi / 2, "inferior": np.pi / 2}[meridian]

    def place(self, meridian: str, eccentricity_um: Array, turn: Array) -> Array:
        offsets = eccentricity_um / self.um_per_px * np.exp(1j * (self.bearing(meridian) + turn))
        return np.column_stack([self.x + offsets.real.ravel(), self.y + offsets.imag.ravel()])

    def offsets_um(self, xy: Array) -> Array:
        """As complex numbers."""
        offsets: Array = (xy[..., 0] - self.x + 1j * (xy[..., 1] - self.y)) * self.um_per_px
        return offsets


@dataclass(frozen=True)
class Band:
    """One step of a profile: part of a ring, within a meridian's wedge."""

    meridian: str
    eccentricity_um: float
    """The mean over its gradable area."""
    count: float
    gradable_um2: float
    imaged_um2: float


def profiles(found: Detection, frame: Frame) -> list[Band]:
    """Cones over gradable area, so that atrophy counts as area with no cones in it."""
    offsets, bands = frame.offsets_um(found.points.xy), []
    shares = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
    # A ring's edge is smeared, or a whole row of cones would fall on one side of it.
    edges = _EDGES_UM[:, None] + _SMEAR_UM * (shares * 19 % 1 - 0.5) * (_EDGES_UM > 0)[:, None]
    for meridian in MERIDIANS:
        turned = offsets * np.exp(-1j * frame.bearing(meridian))
        distances = np.sort(np.abs(turned[np.abs(turned.imag) < np.tan(HALF_WEDGE) * turned.real]))
        counts = np.diff(np.searchsorted(distances, edges).mean(axis=1))
        for inner, outer, count in zip(edges, edges[1:], counts.tolist(), strict=False):
            # Each sample stands for nearly the same area.
            radii, turns = np.sqrt(inner**2 + shares[:, None] * (outer**2 - inner**2)), (2 * shares - 1) * HALF_WEDGE
            places = frame.place(meridian, radii, turns)
            shown = Window.of(found.points.shape).holds(places)
            gradable, imaged = found.areas.gradable_at(places) & shown, found.areas.imaged_at(places) & shown
            area = HALF_WEDGE * np.mean(outer**2 - inner**2)
            if gradable.mean() * area >= _LEAST_AREA_UM2 and gradable.mean() > 0.04:
                middle = float(radii.ravel()[gradable].mean())
                bands.append(Band(meridian, middle, count, float(gradable.mean() * area), float(imaged.mean() * area)))
    return bands


def place_window(
    areas: Areas, shape: Shape, frame: Frame, meridian: str, eccentricity_um: float, side_um: float
) -> tuple[Window, float] | None:
    """The nearest wholly gradable window, or else the one asked for; and how far it moved, in µm.

    Only the areas decide and never the cones, so a window is not moved off atrophy. None if it is not on the image.
    """
    steps = np.linspace(-1, 1, 21)
    radii, turns = np.meshgrid(eccentricity_um * (1 + _RADIAL_PLAY * steps), HALF_WEDGE * steps**3)
    centres = frame.place(meridian, radii, turns)
    moves = np.hypot(*(centres - centres[len(centres) // 2]).T) * frame.um_per_px
    side, whole = side_um / frame.um_per_px, Window.of(shape)
    fits = whole.holds(centres - side / 2 + 1e-6) & whole.holds(centres + side / 2 - 1e-6)
    for index in np.argsort(moves, kind="stable"):
        if fits[index] and areas.shares(window := Window.around(centres[index], side))[1] >= _WHOLLY_GRADABLE:
            return window, float(moves[index])
    asked = Window.around(centres[len(centres) // 2], side)
    return (asked, 0) if fits[len(centres) // 2] and areas.shares(asked)[0] else None
