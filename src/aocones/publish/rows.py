"""Findings as the rows of `summary.csv` and `profiles.csv`. Nothing reads a row back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from aocones.core.scale import Scale, area_mm2
from aocones.formats.layout import MAPS, TRAITS
from aocones.formats.tables.writing import Row, columns_of
from aocones.mosaic.units import Unit
from aocones.publish.current import ImageResult
from aocones.publish.findings import Finding
from aocones.results.measurements.figures import ConeCount, MapFigures, Region, SampleWindow, Spectrum
from aocones.results.measurements.regions import MAIN_METRICS

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison

_NAMING = ("image", "subject", "eye", "visit", "date", "group", "region", "meridian", "eccentricity_mm")
"""These columns come first, wherever any row has them."""
_COUNTS = (
    *("status", "count", "count_low", "count_high"),
    *("density_per_mm2", "density_low_per_mm2", "density_high_per_mm2", "imaged_density_per_mm2"),
    "density_if_lost_per_mm2",
)
_NORMS = ("percent_of_norm", "z_score", "percent_of_norm_if_lost", "z_score_if_lost")
_DETAILS = (
    *MAIN_METRICS,
    *("fourier_icd_um", "gradable_fraction", "faint_fraction", "gradable_area_mm2", "imaged_area_mm2"),
    *("gradable_area_px", "imaged_area_px", "width_px", "height_px", "um_per_px", "scale_source"),
    *("message", "metrics_note", "review", "points_file", "overlay_file"),
)
"""The summary always has these columns and `_COUNTS`, even if they are empty."""
_NOT_OF_BANDS = {*_DETAILS, "count_low", "count_high", "density_low_per_mm2", "density_high_per_mm2"} - {
    "gradable_fraction"
}
_EMPTY_IF_REJECTED = {"count", "n_bound", "imaged_density_per_mm2", "density_if_lost_per_mm2"}
"""Zeros there would read as total loss."""


def summary_rows(findings: Sequence[Finding], comparisons: Sequence[Comparison]) -> list[Row]:
    """The table of images and windows, with all of the manifest's columns."""
    by_stem = {each.stem: each for each in comparisons}
    rows = _rows(findings, by_stem, [each.columns for each in findings])
    return _in_order(rows, (*_NAMING, *_COUNTS, *_NORMS, *_DETAILS), always=(*_COUNTS, *_DETAILS))


def profile_rows(findings: Sequence[Finding]) -> list[Row]:
    """The table of bands, with the manifest's columns that name their image."""
    named = [{name: text for name, text in each.columns.items() if name in _NAMING} for each in findings]
    return _in_order(_rows(findings, {}, named), (*_NAMING, *_NORMS), always=())


def count_columns(count: ConeCount, scale: Scale | None) -> Row:
    """With no scale, only the counts and the areas in pixels."""
    coverage, (low, high) = count.coverage, count.interval or (None, None)
    row: Row = {"count": round(count.cones), "count_low": low, "count_high": high}
    if scale:
        limits = count.interval and coverage.density_interval_per_mm2(count.interval, scale.um_per_px)
        row["density_low_per_mm2"], row["density_high_per_mm2"] = limits or (None, None)
        row |= {
            "density_per_mm2": coverage.density_per_mm2(count.cones, scale.um_per_px),
            "imaged_density_per_mm2": coverage.imaged_density_per_mm2(count.cones, scale.um_per_px),
            "density_if_lost_per_mm2": coverage.density_if_lost_per_mm2(count.cones, scale.um_per_px),
            "gradable_area_mm2": area_mm2(coverage.gradable_px, scale.um_per_px),
            "imaged_area_mm2": area_mm2(coverage.imaged_px, scale.um_per_px),
            "um_per_px": scale.um_per_px,
            "scale_source": scale.source,
        }
    areas = {"gradable_area_px": coverage.gradable_px, "imaged_area_px": coverage.imaged_px}
    return row | {"gradable_fraction": coverage.gradable_fraction, **areas}


def spectrum_columns(spectrum: Spectrum, unit: Unit) -> Row:
    """The Fourier figures, which are all None where the spectrum shows no ring."""
    spacing = spectrum.row_spacing_px
    figures = {
        ("fourier_row_spacing", 1): spacing,
        ("fourier_icd", 1): spacing and 2 * spacing / math.sqrt(3),
        ("fourier_density", -2): spacing and math.sqrt(3) / (2 * spacing**2),
    }
    return {unit.column(name, power): unit.convert(value, power) for (name, power), value in figures.items()}


def _rows(
    findings: Sequence[Finding], comparisons: Mapping[str, Comparison], manifest: Sequence[Mapping[str, str]]
) -> list[Row]:
    """A manifest's column that has the name of one of ours is kept under another."""
    rows = [_finding_row(each, comparisons) for each in findings]
    ours = {*_COUNTS, *_NORMS, *_DETAILS, "control_subjects", "norm_note", "eccentricity_mm", *columns_of(rows)}
    return [
        row | {f"manifest_{name}" if name in ours else name: text for name, text in own.items()} | _norm_columns(each)
        for each, row, own in zip(findings, rows, manifest, strict=True)
    ]


def _finding_row(finding: Finding, comparisons: Mapping[str, Comparison]) -> Row:
    region, image = finding.region, finding.image
    row: Row = {"image": finding.label} | (_window_columns(finding.window) if finding.window else {})
    if region.count:
        figures = count_columns(region.count, finding.scale)
        row |= {name: value for name, value in figures.items() if not (finding.is_band and name in _NOT_OF_BANDS)}
    row |= {"status": region.status, "message": region.message}
    row |= {"faint_fraction": region.count.faint_fraction} if region.count else {}
    row |= asdict(region.metrics) if region.metrics else {}
    if (spectrum := region.spectrum) and finding.scale:
        row |= (
            {"fourier_note": spectrum.withheld}
            if spectrum.withheld
            else spectrum_columns(spectrum, Unit.usual(finding.scale))
        )
    row |= {} if finding.is_rejected else _class_columns(region) | _diameter_columns(region, finding.scale)
    if image and (pairing := image.record.pairing):
        row |= {"paired_with": pairing.label, "pair_role": "duplicate" if finding.is_duplicate else "lead"}
    if finding.is_rejected:
        row |= dict.fromkeys(row.keys() & _EMPTY_IF_REJECTED)
    if image and finding.is_whole_image:
        row |= _image_columns(finding, image)
    row |= _review_columns(finding)
    if region.eccentricity_mm is not None:
        row |= {"meridian": region.meridian, "eccentricity_mm": region.eccentricity_mm}
    if image and finding.is_whole_image:
        row |= {"norm_note": finding.place_note} if finding.place_note else {}
        row["model_name"] = image.origin.model.name if image.origin.model else None
        row |= {} if image.origin.model else {"marks_file": image.origin.marked_by}
        stems = image.record.stem, image.record.pairing.stem if image.record.pairing else None
        row |= next((comparisons[stem].summary_columns() for stem in stems if stem and stem in comparisons), {})
    return row


def _review_columns(finding: Finding) -> Row:
    correction, review = finding.image.correction if finding.image else None, finding.review
    if not (correction and review):
        return {} if finding.is_band else {"review": ""}
    row: Row = {"review": review, "grader": correction.grader}
    between = "; ".join(correction.adjudicated_between)
    return row | {"adjudicated_between": between} if between else row


def _class_columns(region: Region) -> Row:
    if not (classes := region.classes):
        return {}
    return {"dark_fraction": classes.dark_fraction} | {f"{name}_count": each for name, each in asdict(classes).items()}


def _diameter_columns(region: Region, scale: Scale | None) -> Row:
    """The cones that were measured stand for the rest only if they are the greater part."""
    if not ((diameters := region.diameters) and region.count):
        return {}
    unit, mean, sd, covered = Unit.usual(scale), diameters.mean_px, diameters.sd_px, None
    if mean is not None and sd is not None and diameters.measured >= region.count.cones / 2:
        covered = min(1, math.pi / 4 * (mean**2 + sd**2) * region.count.cones / region.count.coverage.gradable_px)
    return {
        unit.column("diameter", 1): unit.convert(mean, 1),
        unit.column("diameter_sd", 1): unit.convert(sd, 1),
        "covered_fraction": covered,
        "diameters_measured": diameters.measured,
    }


def _image_columns(finding: Finding, image: ImageResult) -> Row:
    record, correction = image.record, image.correction
    row: Row = {"height_px": record.shape[0], "width_px": record.shape[1], "overlay_file": record.overlay_file}
    row["points_file"] = record.corrected_file if correction else record.points_file
    row |= {"count_alone": record.pairing.count_alone} if record.pairing else {}
    row |= {"traits_file": f"{TRAITS}/{record.stem}.csv"} if record.measurements.whole.diameters else {}
    row |= {"pair_note": record.why_unpaired} if record.why_unpaired else {}
    if finding.map:
        row |= _map_columns(finding, finding.map) | {"map_file": f"{MAPS}/{record.stem}-density.tif"}
    if correction and correction.added_and_deleted:
        row["cones_added"], row["cones_deleted"] = correction.added_and_deleted
    return row


def _map_columns(finding: Finding, figures: MapFigures) -> Row:
    row: Row = {Unit.usual(finding.scale).column("peak_density", -2): finding.peak_density}
    peak, fovea = figures.peak, figures.fovea
    places = (peak.x, peak.y, peak.centroid_x, peak.centroid_y) if peak else (None,) * 4
    row |= dict(zip(("peak_x", "peak_y", "centroid_x", "centroid_y"), places, strict=True))
    row["peak_note"] = figures.why_no_peak
    row |= {"fovea_x": fovea.x, "fovea_y": fovea.y, "fovea_source": fovea.source} if fovea else {}
    row |= {"map_note": figures.why_no_profiles} if figures.why_no_profiles else {}
    return row | ({"region": "image"} if figures.windows else {})


def _window_columns(window: SampleWindow) -> Row:
    row: Row = {"region": window.name}
    if window.side_um:
        row |= {"meridian": window.region.meridian, "window_um": window.side_um}
    if window.centre:
        row |= {"moved_um": window.moved_um, "window_x": window.centre[0], "window_y": window.centre[1]}
    return row


def _norm_columns(finding: Finding) -> Row:
    norm = finding.norm
    row: Row = {}
    if norm.percent:
        row |= {"percent_of_norm": norm.percent.hidden, "percent_of_norm_if_lost": norm.percent.lost}
    if norm.control_subjects is not None:
        row["z_score"], row["z_score_if_lost"] = (
            (norm.z_score.hidden, norm.z_score.lost) if norm.z_score else (None, None)
        )
        row["control_subjects"] = norm.control_subjects
    return row | ({"norm_note": finding.norm_note} if finding.norm_note else {})


def _in_order(rows: list[Row], order: Sequence[str], always: Sequence[str]) -> list[Row]:
    """The columns of `order` come first, if any row has them or they are among `always`."""
    present = columns_of(rows)
    columns = dict.fromkeys([*(name for name in order if name in present or name in always), *present])
    return [{name: row.get(name) for name in columns} for row in rows]
