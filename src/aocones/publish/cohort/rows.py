"""A cohort as the rows of `cohort.csv`, `repeatability.csv` and `trial-sizes.csv`."""

from dataclasses import asdict

from aocones.cohort.estimates import Estimate
from aocones.cohort.repeatability import COEFFICIENT, Interval
from aocones.cohort.trials import TrialPlan, TrialSize
from aocones.formats.tables.writing import Row
from aocones.publish.cohort.results import Cohort

_ERROR_ALONE = "allows for measurement error alone: subjects' rates differ too, so a real trial needs more"


def cohort_rows(cohort: Cohort) -> list[Row]:
    """A row for each group and each difference of groups: the rates, and then each eccentricity's densities."""
    rows = [_estimate_row("rate_percent_per_year", "visits", None, None, each) for each in cohort.rates]
    return rows + [
        _estimate_row("density_per_mm2", source, level.name, level.eccentricity_mm, each)
        for source, levels in (("samples", cohort.samples), ("profiles", cohort.profiles))
        for level in levels
        for each in level.estimates
    ]


def repeatability_rows(cohort: Cohort) -> list[Row]:
    """A row for each measure."""
    return [
        {"measure": each.measure}
        | _with_limits("within_sd", "_percent", each.sd_percent)
        | {"coefficient_percent": COEFFICIENT * each.sd_percent.value if each.sd_percent else None}
        | _with_limits("within_sd", "_per_mm2", each.sd_per_mm2)
        | _with_limits("icc", "", each.icc)
        | {"subjects": each.subjects, "pairs": each.pairs, "left_out_pairs": each.left_out_pairs}
        | {"median_cones": each.median_cones, "note": each.withheld}
        for each in cohort.repeatability
    ]


def trial_rows(cohort: Cohort) -> list[Row]:
    """A row for each trial, and one for each group that has none."""
    return [_trial_row(plan, size) for plan in cohort.trials for size in plan.sizes or [None]]


def _estimate_row(measure: str, source: str, place: str | None, eccentricity_mm: float | None, of: Estimate) -> Row:
    figure = of.figure
    values = (figure.hidden, figure.lost, figure.low, figure.high, figure.p_value) if figure else (None,) * 5
    return {
        **{"measure": measure, "source": source, "place": place, "eccentricity_mm": eccentricity_mm},
        **{"group": of.group, "versus": of.versus},
        **dict(zip(("estimate", "estimate_if_lost", "low", "high", "p_value"), values, strict=True)),
        **asdict(of.support),
        "note": of.withheld,
    }


def _with_limits(name: str, unit: str, interval: Interval | None) -> Row:
    values = (interval.value, interval.low, interval.high) if interval else (None,) * 3
    return dict(zip((f"{name}{unit}", f"{name}_low{unit}", f"{name}_high{unit}"), values, strict=True))


def _trial_row(plan: TrialPlan, size: TrialSize | None) -> Row:
    return {
        "group": plan.group,
        "years": size.years if size else None,
        "slowing_percent": size.slowing_percent if size else None,
        "difference_percent_per_year": size.difference if size else None,
        "subjects_per_arm": size.subjects if size else None,
        "subjects_per_arm_if_lost": size.subjects_if_lost if size else None,
        "subjects_per_arm_high": size.subjects_high if size else None,
        "error_sd_percent": plan.error_sd,
        "rate_sd_percent_per_year": plan.rate_sd,
        "note": _ERROR_ALONE if plan.group is None else plan.withheld,
    }
