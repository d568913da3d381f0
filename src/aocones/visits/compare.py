"""From two images of one retina to the change between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import PoorImageError, RegistrationError
from aocones.core.types import AnyPath, Array, Mask
from aocones.detection.detect import detect
from aocones.detection.model import Model, as_model
from aocones.formats.images.reading import ImageLike
from aocones.mosaic.rasters import without_dead_pixels
from aocones.registration.register import FEWEST_CONES, Registration, register
from aocones.visits.change import Change, Patch
from aocones.visits.clusters import groups_of
from aocones.visits.patches import Outcome, Patches
from aocones.visits.repeatability import GIVEN, Repeatability
from aocones.visits.tracks import RIM, Direction, Tracks
from aocones.visits.visit import Visit
from aocones.visits.zones import Zone, Zones


def compare_visits(
    before: ImageLike | Detection,
    after: ImageLike | Detection,
    *,
    um_per_px: float | tuple[float | None, float | None] | None = None,
    repeatability_percent: float | None = None,
    model: Model | AnyPath | None = None,
) -> Change:
    """Register two images of one retina, pair their cones and test for loss, scattered or in patches.

    Args:
        before, after: The images, as for `detect`, or its results.
        um_per_px: One scale, or one for each. It is needed only if their scales differ by over 10%.
        repeatability_percent: Your own 95% limit for a field of 300 cones. It is used where it is wider than the
            pair's own.
        model: As for `detect`.

    Returns:
        The verdict, the change in density with its interval, and the patches that have lost their cones.

    Raises:
        AOConesError: If an image cannot be read, the two do not show the same retina, or one is too poor to tell.
    """
    repeatability = None if repeatability_percent is None else Repeatability(repeatability_percent, GIVEN)
    model = as_model(model)

    def visit(source: ImageLike | Detection, scale: float | None) -> Visit:
        if isinstance(source, Detection):
            points = replace(source.points, um_per_px=scale or source.points.um_per_px)
            return Visit(replace(source, points=points))
        return Visit(detect(source, um_per_px=scale, model=model))

    scales = um_per_px if isinstance(um_per_px, tuple) else (um_per_px, um_per_px)
    return replace(measure_change(*map(visit, (before, after), scales, strict=True)), repeatability=repeatability)


def measure_change(before: Visit, after: Visit) -> Change:
    """Register and compare two visits. Raises a `RegistrationError`, or a `PoorImageError` if an image is at fault."""
    return measure_aligned(before, after, align(before, after))


def align(before: Visit, after: Visit) -> Registration:
    """The first half of `measure_change`."""
    before, after = before.as_seen_by(after), after.as_seen_by(before)
    with _blaming_a_poor_image(before, after):
        return register(before, after)


def measure_aligned(before: Visit, after: Visit, registration: Registration, seen_later: Array | None = None) -> Change:
    """The second half. `seen_later` holds the x, y of the marks of `before` that a visit later than `after` shows."""
    before, after = before.as_seen_by(after), after.as_seen_by(before)
    with _blaming_a_poor_image(before, after):
        change = change_between(before, after, registration, seen_later)
        if change.count_before < FEWEST_CONES and not (change.lost_patches or change.unsettled_patches):
            raise RegistrationError(f"the images share under {FEWEST_CONES} cones that show, too few to compare")
    return change


@contextmanager
def _blaming_a_poor_image(before: Visit, after: Visit) -> Iterator[None]:
    try:
        yield
    except RegistrationError as error:
        for name, visit in (("later", after), ("earlier", before)):
            if fault := fault_of(visit):
                raise PoorImageError(f"the {name} image is too poor to compare: {fault}") from error
        raise


def fault_of(visit: Visit) -> str:
    """Why an image may fail to match another of the same retina; empty if it is good enough."""
    found = visit.found
    if found.status in (Status.UNGRADABLE, Status.NO_CONES):
        return found.reason
    if len(visit.xy) < FEWEST_CONES:
        return f"it shows only {len(visit.xy)} cones, and {FEWEST_CONES} are needed to know the place by"
    if found.gradable_fraction < 0.5 or (found.status == Status.LOSS_OR_BLUR and found.gradable_fraction > 0.9):
        return found.reason or f"only {found.gradable_fraction:.0%} of it is gradable"
    return ""


def change_between(before: Visit, after: Visit, registration: Registration, seen_later: Array | None = None) -> Change:
    """Follows each visit's cones to the other, and maps what can be said of each part of the retina."""
    warp = registration.warp
    forward = Direction(before, after, warp.forward, warp.turn, registration.pairs[:, 0], seen_later)
    backward = Direction(after, before, warp.backward, 1 / warp.turn, registration.pairs[:, 1])
    earlier, later = forward.track_cones(), backward.track_cones()

    zones, newly_ungradable = _overlap(forward, registration.spacing_px)
    # Each zone is painted over those before it, so that nothing covers a loss.
    _paint_gains(zones, Patches(backward, later), warp.magnification)
    gone = Patches(forward, earlier)
    unmarked = _darkened_places(forward, gone, registration.spacing_px)
    cones, outcomes = gone.cones, gone.outcomes
    left_out = np.isin(outcomes, (Outcome.HIDDEN, Outcome.UNSETTLED))
    zones.paint(zones.halo(cones.xy[left_out], cones.spacing[left_out]), Zone.NOT_COMPARED)
    zones.paint(zones.halo(unmarked.xy, unmarked.spacing), Zone.UNSETTLED)
    zones.paint(zones.territory(cones.xy, cones.spacing, outcomes == Outcome.UNSETTLED), Zone.UNSETTLED)
    zones.paint(zones.territory(cones.xy, cones.spacing, outcomes == Outcome.LOST), Zone.LOST)

    lost = _patches(zones, Zone.LOST, cones[outcomes == Outcome.LOST])
    unsettled = _patches(zones, Zone.UNSETTLED, cones[outcomes == Outcome.UNSETTLED])
    unsettled += _patches(zones, Zone.UNSETTLED, unmarked)
    return Change(before, after, registration, zones, earlier, later, lost, unsettled, newly_ungradable)


def _paint_gains(zones: Zones, new: Patches, magnification: float) -> None:
    """`new` holds the later visit's patches that the first one lacks."""
    xy, spacing, left_out = new.cones.there, new.cones.spacing / magnification, new.outcomes != Outcome.COMPARED
    zones.paint(zones.halo(xy[left_out], spacing[left_out]), Zone.NOT_COMPARED)
    zones.paint(zones.territory(xy, spacing, new.outcomes == Outcome.LOST), Zone.GAINED)


def _overlap(forward: Direction, spacing_px: float) -> tuple[Zones, float]:
    """The zones that the two gradable areas give, and the share of the overlap that has become ungradable."""
    before, after = forward.source, forward.target
    zones = Zones.blank(before.found.points.shape, before.typical_size)
    places, shape = zones.centres, zones.grid.shape
    moved = forward.move(places)
    covered, graded = before.covers(places) & after.covers(moved), before.shows(places)
    both = graded & after.shows(moved)

    def shrunk(flags: Mask) -> Mask:
        mask = without_dead_pixels(flags.reshape(shape))
        rim = np.ones((2 * round(RIM * spacing_px / zones.cell) + 1,) * 2, np.uint8)
        return cv2.erode(mask, rim, borderType=cv2.BORDER_CONSTANT, borderValue=0).view(bool)

    zones.grid[shrunk(covered)] = Zone.NOT_COMPARED
    zones.paint(shrunk(both), Zone.COMPARED)
    return zones, float(1 - both.sum() / max(int(np.sum(graded & covered)), 1))


def _darkened_places(forward: Direction, gone: Patches, spacing_px: float) -> Tracks:
    """Where retina that was ungradable at the first visit has turned dark and empty, a place for each cone's room."""
    height, width = forward.source.found.points.shape
    grid = np.mgrid[0:width:spacing_px, 0:height:spacing_px].reshape(2, -1).T
    return gone.darkened(forward.track_places(grid[forward.source.covers(grid) & ~forward.source.shows(grid)]))


def _patches(zones: Zones, zone: Zone, cones: Tracks) -> tuple[Patch, ...]:
    """The largest first."""
    owners = zones.nearest(cones.xy, cones.spacing)[zones.grid == zone]
    areas = np.bincount(owners[owners >= 0], minlength=len(cones)) * zones.cell**2
    patches = (
        Patch(*cones.xy[group].mean(axis=0).tolist(), len(group), float(areas[group].sum()))  # type: ignore[call-arg]
        for group in groups_of(cones.xy, cones.spacing)
    )
    return tuple(sorted(patches, key=lambda patch: -patch.cones))
