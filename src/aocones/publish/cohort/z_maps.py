"""Each montage's local density as z-scores against the controls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from aocones.core.errors import InputError
from aocones.core.image import Image
from aocones.core.types import Progress
from aocones.core.version import VERSION
from aocones.formats.files import sha256
from aocones.formats.images.reading import encode_tiff
from aocones.formats.layout import NORM, Z_MAPS
from aocones.mosaic.norms import FEWEST_CONTROLS, STEPS_MM, ControlCurve
from aocones.publish.cohort.local import ScoredMap, local_controls, read_local_density
from aocones.publish.cohort.saving import norm_of
from aocones.publish.findings import MEASURED, BothCases, Finding, controls_among
from aocones.results.marks import current_marks
from aocones.results.measurements.figures import NOMINAL
from aocones.results.run import Run
from aocones.results.writer import ResultsWriter

_SHARE_BELOW = 0.025
"""Of a healthy eye's places, this share lies below the normal range."""


@dataclass(frozen=True)
class ZMap:
    """One montage against the controls."""

    label: str
    stem: str
    withheld: str = ""
    """Why it has no map; empty if it has one."""
    control_subjects: tuple[int, int] | None = None
    """The fewest and the most that any of its eccentricities has."""
    share_below: BothCases | None = None
    """Of the retina that has controls, the share below their normal range. It is 2.5% in an average healthy eye."""

    def file(self, ending: str) -> str:
        """The name in the results folder of its "png", "svg" or "tif"."""
        return f"{Z_MAPS}/{self.stem}.{ending}"


def write_against_controls(
    summary: Sequence[Finding], profile: Sequence[Finding], writer: ResultsWriter, progress: Progress
) -> tuple[ZMap, ...]:
    """Writes the z-score maps, and the study's own controls as a norm. With no controls at all, there are no maps."""
    run, z_maps = writer.run, []
    montages = [each for each in summary if each.map and not each.is_duplicate]
    local = local_controls(writer.folder, [each for each in montages if each.region.status in MEASURED], run)
    norm = norm_of(summary, profile, local, run.controls)
    writer.write_or_drop(NORM, norm.encode() if norm else None)
    if montages and (run.norm or any(each.is_control(run.controls) for each in summary)):
        controls = _controls_for_maps(summary, local, run)
        for done, montage in enumerate(montages, 1):
            z_maps.append(_write_map(montage, controls, writer))
            progress("Drawing z-score maps", done, len(montages))
    writer.drop_unwritten(Z_MAPS, quietly=True)
    return tuple(z_maps)


def _controls_for_maps(summary: Sequence[Finding], local: ControlCurve | None, run: Run) -> ControlCurve | None:
    """Controls with no maps give their images and windows, which hold about as many cones as a place of a map."""
    if run.norm:
        return run.norm.local if run.norm.local.steps else run.norm.samples
    return local or controls_among(summary, run.controls)


def _write_map(montage: Finding, controls: ControlCurve | None, writer: ResultsWriter) -> ZMap:
    assert montage.image is not None
    assert montage.map is not None
    record = montage.image.record
    z_map = ZMap(montage.label, record.stem)
    if montage.region.status not in MEASURED:
        return replace(z_map, withheld=f"its status is {montage.region.status}")
    too_few = replace(z_map, withheld=f"needs {FEWEST_CONTROLS} other control subjects at its eccentricities")
    if controls is None:
        return too_few
    try:
        local = read_local_density(writer.folder, montage, writer.run)
        references = np.array([controls.near(place, but_for=montage.subject) for place in STEPS_MM.tolist()])
        subjects, mean, sd = np.moveaxis(references[local.rings], -1, 0)
        if not np.isfinite(z := (local.percent - mean) / np.where(sd > 0, sd, np.nan)).any():
            return too_few
        areas = current_marks(writer.folder, record, writer.run.grader).found.areas
    except InputError as error:
        return replace(z_map, withheld=str(error))

    places, scored = local.xy.reshape(-1, 2), np.isfinite(z)
    imaged, hidden = (mask_at(places).reshape(z.shape) for mask_at in (areas.imaged_at, areas.hidden_at))
    unknown = imaged & np.isnan(local.percent)
    # Few controls leave their own mean and SD uncertain, so the range is that which predicts a new subject.
    counts = np.maximum(subjects, FEWEST_CONTROLS)
    below = z < stdtrit(counts - 1, _SHARE_BELOW) * np.sqrt(1 + 1 / counts)
    unsettled = 0 if montage.is_control(writer.run.controls) else int(np.sum(unknown & ~hidden & (sd > 0)))
    share = BothCases(float(below.sum() / scored.sum()), float((below.sum() + unsettled) / (scored.sum() + unsettled)))
    span = int(subjects[scored].min()), int(subjects[scored].max())
    z_map = replace(z_map, control_subjects=span, share_below=share)
    is_nominal = bool(montage.map.fovea and montage.map.fovea.source == NOMINAL)
    _write_files(z_map, ScoredMap(local, z, below, imaged, span, is_nominal), writer)
    return z_map


def _write_files(z_map: ZMap, scored: ScoredMap, writer: ResultsWriter) -> None:
    local = scored.local
    tiff = encode_tiff(Image(scored.z.astype(np.float32), um_per_px=local.frame.um_per_px * local.step))
    writer.write(z_map.file("tif"), tiff)
    # Drawing takes most of a second, so the SVG ends with a hash of what it shows, and is kept while that holds.
    shown = ascii((VERSION, local.frame, scored.subjects, scored.is_nominal)).encode()
    shown += np.array([scored.below, scored.imaged, np.isnan(local.percent)]).tobytes()
    stamp, names = f"<!-- {sha256(tiff + shown)} -->\n".encode(), [z_map.file("png"), z_map.file("svg")]
    png, svg = ((writer.folder / name).read_bytes() if writer.is_unchanged(name) else b"" for name in names)
    if not (png and svg.endswith(stamp)):
        from aocones.publish.cohort.z_picture import draw_z_map

        png, svg = draw_z_map(scored)
        svg += stamp
    writer.write_all(dict(zip(names, (png, svg), strict=True)))
