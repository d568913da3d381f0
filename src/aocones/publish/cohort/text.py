"""The sentences of a methods paragraph that say how a cohort's figures were made."""

from aocones.publish.cohort.results import Cohort
from aocones.results.saved_norm import SavedNorm


def describe_cohort(cohort: Cohort) -> list[str]:
    """Only of the figures that were given."""
    densities = [each for level in (*cohort.samples, *cohort.profiles) for each in level.estimates if each.figure]
    rates, sentences = [each for each in cohort.rates if each.figure], []
    if densities:
        sentences.append(
            "At each eccentricity, the densities of an eye's first visit were adjusted to a common place by the "
            "histological curve and averaged, and each group's mean was estimated with a random effect of subject."
        )
    if rates:
        sentences.append(
            "Each group's rate of change was estimated from the paired changes between registered visits, with a fixed "
            "intercept for each place and random slopes for subjects, eyes within subjects and places within eyes."
        )
    if densities or rates:
        sentences.append(
            "Linear mixed models were fitted to each group by REML (statsmodels). The 95% intervals are cluster-robust "
            "by subject (CR2, with Satterthwaite's degrees of freedom), and are not adjusted for multiple comparisons."
        )
    if any(each.support.unsettled_rows for each in (*densities, *rates)):
        sentences.append(
            "Each model was fitted with unsettled cones taken as hidden and as lost, and its interval spans both fits; "
            "controls were taken to have lost none."
        )
    if any(each.sd_percent for each in cohort.repeatability):
        sentences.append(
            "The within-subject SD and the one-way intraclass correlation are of pairs of images of the same retina "
            "on one day, with each subject weighing the same."
        )
    if any(plan.sizes for plan in cohort.trials):
        sentences.append(
            "Trial sizes are for two equal arms, one place in each subject imaged at the start and the end, a "
            "two-sided t-test at 5% and a power of 80%."
        )
    return sentences


def describe_saved_norm(norm: SavedNorm) -> str:
    """It follows the sentence on the percentage of histology."""
    return (
        f"Z-scores set that percentage against a saved norm of up to {norm.subjects:,} control subjects who were "
        "measured within 20% of the same eccentricity."
    )
