"""Density against eccentricity, beside the norm."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aocones.core.detection import Status
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.norms import FURTHEST_MM, expected_density
from aocones.publish.findings import MEASURED, BothCases, Finding
from aocones.publish.pictures.chart import Band, Chart, Plot, Point, Series, Style
from aocones.publish.pictures.colours import MERIDIAN_STYLES, MOST_COLOURS, key_of_groups, styles_by_name

_NORM = Style("#9aa3af", None, ())
_CURVE_POINTS = 60
_Key = list[tuple[Style, str]]


@dataclass(frozen=True)
class Sample:
    """An image, a window or a band, as it is plotted. It has both of its figures or neither."""

    image: str
    eccentricity_mm: float
    is_ok: bool
    density_per_mm2: BothCases | None
    percent_of_norm: BothCases | None
    meridian: str = ""
    subject: str = ""
    group: str = ""
    link: str = ""

    @classmethod
    def of(cls, finding: Finding, link: str = "") -> Sample:
        """The sample of a finding, which must have an eccentricity."""
        region, percent = finding.region, finding.norm.percent
        names = region.meridian or "", finding.columns.get("subject", ""), finding.columns.get("group", "")
        figures = finding.density_per_mm2 if percent else None, percent
        return cls(finding.label, region.eccentricity_mm or 0, region.status == Status.OK, *figures, *names, link)


def has_place_on_plot(finding: Finding) -> bool:
    """An ungradable region has one too, since it may be a lesion."""
    region = finding.region
    is_placed = region.eccentricity_mm is not None and region.eccentricity_mm <= FURTHEST_MM
    is_measured = finding.scale is not None and region.status in (*MEASURED, Status.UNGRADABLE)
    return is_placed and is_measured and not finding.is_duplicate


def eccentricity_plot(
    points: Sequence[Sample], profile: Sequence[Sample], groups: Mapping[str, Style] | None = None
) -> Plot:
    """Windows and crops as points and profiles as lines, in cones/mm² and as a percentage of the norm.

    Colours are those of the `groups`, or else of a few subjects, or else of the meridians. Dashes show the meridian.
    A bar reaches down to the figure that holds if ungradable cones are lost.
    """
    samples = [*points, *profile]
    style_of, key = _colouring(samples, bool(profile), groups)
    furthest = max(0.1, *(each.eccentricity_mm for each in samples))
    reach = np.linspace(0.8 * min(each.eccentricity_mm for each in samples), furthest, _CURVE_POINTS)
    curves = np.array([expected_density(reach, meridian) for meridian in MERIDIANS])
    histology = Series(list(map(Point, reach.tolist(), expected_density(reach).tolist(), strict=True)), _NORM)
    absolute = Chart(
        "Eccentricity (mm)",
        "Cones/mm²",
        [histology, *_series(points, profile, style_of, lambda each: each.density_per_mm2, "{:,.0f} per mm²")],
        [Band(reach.tolist(), curves.min(axis=0).tolist(), curves.max(axis=0).tolist())],
    )
    percents = _series(points, profile, style_of, lambda each: each.percent_of_norm, "{:.0f}% of the norm")
    return Plot(
        [absolute, Chart("Eccentricity (mm)", "Percent of the histological norm", percents, level=100)],
        [*key, (replace(_NORM, marker="band"), "Histology (Curcio et al. 1990)"), *_symbols_used(samples)],
        ("Points are windows or images, and lines are profiles. " if profile else "")
        + "The grey band spans the four meridians of the norm, and is not a range of normal eyes.",
    )


def _colouring(
    samples: Sequence[Sample], has_lines: bool, groups: Mapping[str, Style] | None
) -> tuple[Callable[[Sample], Style], _Key]:
    meridians = [name for name in MERIDIANS if any(each.meridian == name for each in samples)]
    dashes = [(Style(marker=None, dashes=MERIDIAN_STYLES[name].dashes), name) for name in meridians if has_lines]
    if groups and any(each.group for each in samples):
        key = key_of_groups((each.group for each in samples), groups)
        return lambda sample: groups[sample.group], key + dashes
    if 1 < len(subjects := sorted({each.subject for each in samples})) <= MOST_COLOURS:
        styles = styles_by_name(subjects)
        key = [(styles[name], name or "No subject") for name in subjects]
        return lambda sample: styles[sample.subject], key + dashes
    key = [(MERIDIAN_STYLES[name] if has_lines else _unjoined(MERIDIAN_STYLES[name]), name) for name in meridians]
    others = {"No meridian" if each.eccentricity_mm else "Foveal centre" for each in samples if not each.meridian}
    key += [(Style(), name) for name in sorted(others) if meridians]
    return lambda sample: MERIDIAN_STYLES.get(sample.meridian, Style()), key


def _unjoined(style: Style) -> Style:
    return replace(style, dashes=None)


def _series(
    points: Sequence[Sample],
    profile: Sequence[Sample],
    style_of: Callable[[Sample], Style],
    read: Callable[[Sample], BothCases | None],
    wording: str,
) -> list[Series]:
    """A series for each profile, and one for the points of each subject that look alike."""

    def point(sample: Sample) -> Point:
        cases = read(sample)
        span = (cases.lost, cases.hidden) if cases and cases.lost < cases.hidden else None
        words = sample.subject, sample.image, sample.meridian, wording.format(cases.hidden) if cases else "no figure"
        label = ", ".join(filter(None, words))
        return Point(sample.eccentricity_mm, cases.hidden if cases else None, span, sample.is_ok, label, sample.link)

    parts: dict[tuple[Style, str, str, str], list[Point]] = defaultdict(list)
    for band in profile:
        style = replace(style_of(band), marker="dot", dashes=MERIDIAN_STYLES[band.meridian].dashes)
        parts[style, band.subject, band.image, band.link].append(point(band))
    for sample in points:
        parts[_unjoined(style_of(sample)), sample.subject, "", ""].append(point(sample))
    return [Series(own, style, subject) for (style, subject, *_), own in parts.items()]


def _symbols_used(samples: Sequence[Sample]) -> _Key:
    measured = [(each, each.percent_of_norm) for each in samples if each.percent_of_norm]
    symbols = [
        (Style(marker="bar"), "Down to: if ungradable cones are lost", any(p.lost < p.hidden for _, p in measured)),
        (Style(marker="cross"), "Ungradable or faint: no figure", len(measured) < len(samples)),
        (Style(is_hollow=True), "Status not ok", not all(each.is_ok for each, _ in measured)),
    ]
    return [(style, label) for style, label, is_used in symbols if is_used]
