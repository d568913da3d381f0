"""Where a montage's foveal centre and its sample windows lie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import naming
from aocones.core.scale import Scale
from aocones.core.window import Window
from aocones.formats.tables.text import TextRow
from aocones.manifest.entry import Entry
from aocones.manifest.locations import Distance, parse_eye, parse_fovea
from aocones.mosaic.meridians import MERIDIANS, Frame
from aocones.mosaic.windows import PlacedWindow, place_window, window_put_at
from aocones.results.grading.verdicts import Moves
from aocones.results.measurements.figures import BY_GRADER, GIVEN, NOMINAL, Fovea
from aocones.results.settings import MapSettings


@dataclass(frozen=True)
class Sample:
    """A window that was asked for. It has a place, or else a `status` and the reason why it has none."""

    name: str
    meridian: str
    placed: PlacedWindow | None
    status: Status = Status.OK
    why_unplaced: str = ""

    @property
    def can_be_placed(self) -> bool:
        """Whether it is known where it was asked for, so that a grader can put it near there."""
        return self.status != Status.ERROR


@dataclass(frozen=True)
class Places:
    """Without a `frame` there are no windows, and `why_no_frame` says what is missing."""

    fovea: Fovea | None
    frame: Frame | None = None
    samples: tuple[Sample, ...] = ()
    why_no_frame: str = ""

    @property
    def windows(self) -> dict[str, Window]:
        """Those that have a place, by their names."""
        return {each.name: each.placed.window for each in self.samples if each.placed}


def find_places(
    found: Detection,
    scale: Scale | None,
    entry: Entry,
    settings: MapSettings,
    find_fovea: Callable[[], Fovea | None],
    moves: Moves | None = None,
) -> Places:
    """`found` has no corrections, so that none moves a window. `moves` come before the settings."""
    moves = moves or Moves()
    with naming(entry.image):
        eye = parse_eye(entry.columns.get("eye", "")) or settings.eye
        fovea = Fovea(*moves.fovea, BY_GRADER) if moves.fovea else _given_fovea(entry, settings)
    fovea = fovea or find_fovea() or _nominal_fovea(entry)
    if not (fovea and eye and scale):
        needs = {
            "the foveal centre, which was not found (`fovea`, or fovea_x and fovea_y in the manifest)": fovea,
            "the eye (`eye`)": eye,
            "a scale": scale,
        }
        missing = " and ".join(need for need, known in needs.items() if not known)
        return Places(fovea, why_no_frame=f"profiles and windows need {missing}")
    frame = Frame(fovea.x, fovea.y, eye, scale.um_per_px)
    samples = tuple(
        _sample(found, scale, frame, meridian, distance, settings.window_um, moves)
        for distance in settings.eccentricities
        for meridian in (MERIDIANS if distance.value else ("",))
    )
    return Places(fovea, frame, samples)


def _given_fovea(entry: Entry, settings: MapSettings) -> Fovea | None:
    place = parse_fovea(entry.columns) or settings.fovea
    return Fovea(*place, GIVEN) if place else None


def _nominal_fovea(entry: Entry) -> Fovea | None:
    """Where the positions of a stitched montage's tiles put the centre of fixation."""
    cells = TextRow(0, [entry.columns.get(name, "") for name in ("nominal_fovea_x", "nominal_fovea_y")], "")
    return Fovea(cells.number(0), cells.number(1), NOMINAL) if cells.is_number(0) and cells.is_number(1) else None


def _sample(
    found: Detection, scale: Scale, frame: Frame, meridian: str, distance: Distance, side_um: float, moves: Moves
) -> Sample:
    name = f"{meridian or 'fovea'} {distance}"
    if distance.unit == "deg" and not scale.um_per_degree:
        return Sample(name, meridian, None, Status.ERROR, "eccentricities in degrees need the eye's axial length")
    asked = frame, meridian or MERIDIANS[0], distance.um(scale.um_per_degree), side_um
    placed = place_window(found, *asked)
    if (moved := moves.windows.get(name)) and not (placed and np.allclose(placed.window.centre, moved.centre, 0, 0.01)):
        placed = window_put_at(found, moved, *asked)
        meridian = meridian and _nearest_meridian(frame, placed.window)
    if placed is None:
        return Sample(name, meridian, None, Status.UNGRADABLE, "the window is not on the imaged retina")
    return Sample(name, meridian, placed)


def _nearest_meridian(frame: Frame, window: Window) -> str:
    """A window that a grader has taken far round the fovea is set beside the norm of the side that it is on."""
    offset = complex(frame.offsets_um(np.array(window.centre)))
    return max(MERIDIANS, key=lambda meridian: (offset * np.exp(-1j * frame.bearing(meridian))).real)
