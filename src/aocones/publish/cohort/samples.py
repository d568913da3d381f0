"""A study's densities, as the cohort's statistics take them."""

from collections.abc import Mapping, Sequence

from aocones.cohort.estimates import grouped
from aocones.cohort.observations import Reading, Sample
from aocones.core.detection import Status
from aocones.core.scale import area_mm2
from aocones.manifest.locations import eccentricity_in
from aocones.mosaic.norms import FURTHEST_MM, expected_density
from aocones.publish.cohort.members import Member
from aocones.publish.findings import Finding


def list_samples(findings: Sequence[Finding], members: Mapping[str, Member]) -> list[Sample]:
    """One for each finding that has an eccentricity, in the order of the members."""
    by_stem = grouped(findings, lambda each: each.image.record.stem if each.image else None)
    return [
        Sample(
            member.eye,
            eccentricity_mm,
            _density(each, member.is_control),
            float(expected_density(eccentricity_mm, each.region.meridian)),
            _planned(each),
            member.moment.time if member.moment else 0,
        )
        for stem, member in members.items()
        for each in by_stem.get(stem, ())
        if (eccentricity_mm := each.region.eccentricity_mm) is not None
        and eccentricity_mm <= FURTHEST_MM
        and not each.is_duplicate
    ]


def _density(finding: Finding, is_control: bool) -> Reading:
    """Controls are healthy, so their unsettled cones are hidden. So are those of an image that a grader rejects."""
    count, scale, density = finding.region.count, finding.scale, finding.density_per_mm2
    if density and finding.norm.percent:
        return Reading(density.hidden, density.hidden if is_control else density.lost)
    if is_control or finding.is_rejected or not (count and scale) or finding.region.status == Status.IMPLAUSIBLE_SCALE:
        return Reading()
    coverage = count.coverage
    if finding.region.status == Status.UNGRADABLE and not coverage.unsettled_px:
        return Reading()
    # At worst, only the clear marks are cones.
    area = area_mm2(coverage.gradable_px + coverage.unsettled_px, scale.um_per_px)
    return Reading(None, count.cones * (1 - count.faint_fraction) / area) if area else Reading()


def _planned(finding: Finding) -> str:
    if finding.window:
        return finding.window.name.partition(" ")[2]
    stated = None if finding.is_band else eccentricity_in(finding.columns)
    return str(stated[0]) if stated else ""
