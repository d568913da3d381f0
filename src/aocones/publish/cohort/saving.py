"""A study's controls as a norm, and what to know when another study uses one."""

from collections.abc import Iterable, Sequence

from aocones.mosaic.norms import Controls
from aocones.publish.findings import Finding, controls_among
from aocones.results.saved_norm import SavedCurve, SavedNorm


def norm_of(
    summary: Sequence[Finding], profile: Sequence[Finding], local: Controls | None, group: str | None
) -> SavedNorm | None:
    """None if no eccentricity has enough controls. `local` holds those of the density maps."""
    samples, bands = (SavedCurve.of(controls_among(each, group)) for each in (summary, profile))
    counted_by = _counted_by(each for each in summary if each.is_control(group))
    norm = SavedNorm(counted_by=counted_by, samples=samples, bands=bands, local=SavedCurve.of(local))
    return norm if norm.subjects else None


def doubts_about_norm(norm: SavedNorm, summary: Sequence[Finding]) -> list[str]:
    """A sentence if the study's cones were not marked as the norm's were."""
    if not (others := [each for each in _counted_by(summary) if each not in norm.counted_by]):
        return []
    return [
        f"The saved norm was counted by {' and '.join(norm.counted_by)}, and images of this study by "
        f"{' and '.join(others)}. A difference between the methods shifts the z-scores."
    ]


def _counted_by(findings: Iterable[Finding]) -> tuple[str, ...]:
    """A points file's name could name a subject."""
    origins = [each.image.origin for each in findings if each.image]
    return tuple(sorted({each.marked_by if each.model else "existing marks" for each in origins}))
