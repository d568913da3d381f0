"""The cohort's statistics on tables, against R and closed forms. benchmarks/cohorts.py measures their coverage."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.power import tt_ind_solve_power

from aocones.cohort.density import estimate_densities
from aocones.cohort.observations import Eye, FollowUp, Reading, Repeat, Sample
from aocones.cohort.rates import estimate_rates
from aocones.cohort.repeatability import Variance, intraclass_correlation, shortage_of, within_variance
from aocones.cohort.trials import plan_for_group, plan_from_repeats, subjects_per_arm

UNBALANCED = {
    ("a", "OD", "1"): {0.5: -1.9, 1: -4.8, 2: -8.1},
    ("a", "OD", "2"): {1: -2.2, 2: -5.9},
    ("a", "OS", "1"): {0.5: -3.6, 2: -12.4},
    ("b", "OD", "1"): {0.4: -5.0},
    ("c", "OD", "1"): {1: -9.9, 2: -17.3, 3: -27.7},
    ("c", "OS", "1"): {1: -6.1, 3: -20.9},
    ("c", "OS", "2"): {1: -8.4, 2: -14.0, 3: -23.5},
    ("d", "OS", "1"): {0.5: 0.8, 1: -1.7, 1.5: -1.1},
    ("e", "OD", "1"): {1: -5.5, 2: -13.2},
    ("e", "OS", "1"): {1: -3.0, 2: -8.8},
    ("f", "OD", "1"): {0.3: 1.2},
    ("g", "OD", "1"): {2: -6.3},
    ("g", "OD", "2"): {1: -4.9, 2: -10.1},
}
"""Each place's changes in percent, by years."""


def follow_ups(group, places):
    return [
        FollowUp(Eye(subject, side, group), place, years, value if type(value) is Reading else Reading(value, value))
        for (subject, side, place), visits in places.items()
        for years, value in visits.items()
    ]


def one_eye_each(group, changes, subjects=None, side="OD"):
    subjects = subjects or [f"{group}{number}" for number in range(len(changes))]
    return follow_ups(group, {(name, side, ""): {1: change} for name, change in zip(subjects, changes, strict=True)})


def sample(subject, density, group="patient", side="OD", eccentricity_mm=1.0, expected=20_000, **more):
    reading = density if type(density) is Reading else Reading(density, density)
    return Sample(Eye(subject, side, group), eccentricity_mm, reading, expected, **more)


def limits(figure):
    return figure.low, figure.high


def test_a_rate_agrees_with_lme4_and_its_interval_with_clubsandwich():
    """With a row of 0 at each first visit, in R 4.2.2, lme4 1.1.31 and clubSandwich 0.5.8:

        lmer(y ~ 0 + place + t + (0 + t | subject) + (0 + t | eye) + (0 + t | place), data)

    The limits are `conf_int(fit, vcov = "CR2")` of that model on each place's Helmert contrasts, without `place`.
    """
    [estimate] = estimate_rates(follow_ups("patient", UNBALANCED))
    assert estimate.figure.hidden == pytest.approx(-4.97895, abs=0.001)
    assert limits(estimate.figure) == pytest.approx((-8.04976, -1.90813), abs=0.01)
    assert (estimate.support.subjects, estimate.support.eyes, estimate.support.rows) == (7, 10, 27)


def test_a_density_agrees_with_lme4_and_its_interval_with_clubsandwich():
    """As above, with `lmer(y ~ 1 + (1 | subject), data)` and `conf_int`."""
    eyes = {"a": (150, 171), "b": (212,), "c": (118, 139), "d": (185, 166), "e": (240,), "f": (143,)}
    samples = [sample(name, 100 * each, side=str(side)) for name, own in eyes.items() for side, each in enumerate(own)]
    figure = estimate_densities(samples)[0].estimates[0].figure
    assert (figure.hidden, *limits(figure)) == pytest.approx((17592.601, 13207.664, 21977.538), abs=0.1)


def test_a_balanced_difference_is_welchs_on_the_subjects_mean_slopes():
    random, rows, slopes, times = np.random.default_rng(1), [], [], [0, 1, 2, 3]
    for group, count, sd in (("control", 7, 0.5), ("patient", 4, 3)):
        values = random.normal(-sd, sd, (count, 1, 1)) * times + random.normal(0, 1, (count, 2, 4))
        slopes.append([np.polyfit(times, eyes.mean(axis=0), 1)[0] for eyes in values])
        places = {
            (f"{group}{subject}", str(side), ""): {years: visits[years] - visits[0] for years in times[1:]}
            for subject, eyes in enumerate(values)
            for side, visits in enumerate(eyes)
        }
        rows += follow_ups(group, places)
    difference, welch = estimate_rates(rows)[-1], stats.ttest_ind(slopes[1], slopes[0], equal_var=False)
    assert (difference.group, difference.versus) == ("patient", "control")
    assert limits(difference.figure) == pytest.approx(welch.confidence_interval())
    assert difference.figure.p_value == pytest.approx(welch.pvalue)


def test_a_treated_eye_is_paired_with_its_fellow():
    fellow, treated = [-2, -9, -5, -14], [-1, -7.5, -4.2, -12]
    rows = one_eye_each("fellow", fellow, "abcd") + one_eye_each("treated", treated, "abcd", side="OS")
    difference = estimate_rates(rows)[-1]
    assert limits(difference.figure) == pytest.approx(stats.ttest_rel(treated, fellow).confidence_interval())
    assert difference.support.subjects == 4


def test_two_subjects_get_no_figure_however_many_eyes_and_places_they_have():
    few = {key: visits for key, visits in UNBALANCED.items() if key[0] in "ac"}
    control, patient, difference = estimate_rates(one_eye_each("control", [0, 1, -1]) + follow_ups("patient", few))
    assert control.figure
    assert (patient.figure, difference.figure) == (None, None)
    reason = "needs 3 subjects with a usable change over three months or more, and has 2"
    assert (patient.withheld, difference.withheld) == (f"the group {reason}", f"the group patient {reason}")


def test_statsmodels_loads_only_to_fit_a_model():
    code = "import sys, aocones.study.results; sys.exit('statsmodels' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_unreadable_eye_is_in_the_interval_and_is_counted():
    readable = [-2, -3, -4]
    [estimate] = estimate_rates(one_eye_each("patient", [*readable, Reading(None, -100), Reading()]))
    assert (estimate.figure.hidden, estimate.figure.lost) == pytest.approx((-3, -109 / 4))
    # Imbens and Manski's equation: the limits hold the lost case in 95%.
    error = stats.sem([*readable, -100])
    margin, span = (-109 / 4 - estimate.figure.low) / error, (109 / 4 - 3) / error
    assert stats.t.cdf(margin + span, 3) - stats.t.cdf(-margin, 3) == pytest.approx(0.95)
    support = estimate.support
    assert (support.rows, support.unsettled_rows, support.unreadable_rows, support.left_out_rows) == (4, 1, 1, 1)


def test_cases_that_lie_far_apart_each_get_a_one_sided_limit():
    controls, hidden = [0, 1, -1, 0.5], np.array([-2, -5, -1, -4])
    rows = one_eye_each("a", controls) + one_eye_each("b", [Reading(value, value - 90) for value in hidden])
    difference = estimate_rates(rows)[-1].figure
    upper = stats.ttest_ind(hidden, controls, equal_var=False, alternative="less")
    lower = stats.ttest_ind(hidden - 90, controls, equal_var=False, alternative="greater")
    assert limits(difference) == pytest.approx(
        (lower.confidence_interval().low, upper.confidence_interval().high), 1e-3
    )
    assert difference.p_value == pytest.approx(upper.pvalue, 1e-3)


def test_a_difference_allows_for_loss_in_either_group_alone():
    changes = [Reading(value, value - 20) for value in (-1, -2, -3)]
    difference = estimate_rates(one_eye_each("a", changes) + one_eye_each("b", changes))[-1].figure
    assert (difference.hidden, difference.lost, difference.p_value) == pytest.approx((0, 0, 1))
    assert difference.low < -20 < 20 < difference.high


def test_cones_that_a_later_visit_shows_were_not_lost():
    clear = {(name, "OD", ""): {1: -number, 2: -2.5 * number} for number, name in enumerate("abc")}
    blurred = clear | {("b", "OD", ""): clear["b", "OD", ""] | {0.5: Reading(None, -100)}}
    assert estimate_rates(follow_ups("p", blurred))[0].figure == estimate_rates(follow_ups("p", clear))[0].figure


def test_a_few_weeks_give_no_rate():
    [estimate] = estimate_rates([replace(each, years=0.1) for each in one_eye_each("patient", [-1, -2, -3])])
    assert (estimate.figure, estimate.support.left_out_rows) == (None, 3)


@pytest.mark.parametrize("rates", [(0, 0, 0), (-2, -2, -2), (-1, -2, -6)])
def test_eyes_with_no_error_at_all_give_the_mean_of_their_rates(rates):
    places = {
        (str(subject), side, ""): {1: rate, 2: 2 * rate} for subject, rate in enumerate(rates) for side in ("OD", "OS")
    }
    assert estimate_rates(follow_ups("patient", places))[0].figure.hidden == pytest.approx(np.mean(rates))


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.booleans(), st.integers(0, 9), st.integers(0, 2)), min_size=6))
def test_any_table_gives_limits_round_both_cases_or_a_reason(rows):
    samples = [
        sample(name, (value, Reading(value, value / 2), Reading(None, 0))[kind], side=str(side))
        for name, side, value, kind in rows
    ]
    for estimate in (each for level in estimate_densities(samples) for each in level.estimates):
        assert bool(estimate.figure) != bool(estimate.withheld)
        if figure := estimate.figure:
            assert 0 <= figure.low <= min(figure.hidden, figure.lost) <= max(figure.hidden, figure.lost) <= figure.high


def test_a_group_that_was_sampled_further_out_does_not_look_sparser():
    samples = [
        sample(f"{group}{share}", share * expected, group, eccentricity_mm=place, expected=expected)
        for group, place, expected in (("control", 1.05, 18_000), ("patient", 1.4, 14_000))
        for share in (0.9, 1, 1.1)
    ]
    [level] = estimate_densities(samples)
    assert level.name == "1 to 1.5 mm"
    assert [each.figure.hidden for each in level.estimates] == pytest.approx([16_000, 16_000, 0], abs=1e-6)


def test_a_planned_eccentricity_is_one_level_and_only_first_visits_count():
    samples = [
        sample(name, density, eccentricity_mm=place, planned="1 deg", time=time)
        for name, place, first in (("a", 0.28, 1), ("b", 0.31, 5), ("c", 0.29, 9))
        for time, density in ((first + 1, 100), (first, 50_000 + first))
    ]
    [level] = estimate_densities(samples)
    assert (level.name, level.estimates[0].figure.hidden) == ("1 deg", pytest.approx(50_005))


def test_the_icc_and_the_sd_of_single_pairs_are_those_of_the_analysis_of_variance():
    pairs = np.array([(9, 2), (6, 1), (8, 4), (7, 1), (10, 5), (6, 2)]) + np.arange(6)[:, None] * 4
    repeats = [Repeat(str(subject), *pair) for subject, pair in enumerate(pairs)]
    ratio, icc = stats.f_oneway(*pairs).statistic, intraclass_correlation(repeats)
    ratios = np.array([ratio, ratio / stats.f.ppf(0.975, 5, 6), ratio * stats.f.ppf(0.975, 6, 5)])
    assert (icc.value, *limits(icc)) == pytest.approx((ratios - 1) / (ratios + 1))
    squares = pairs.var(axis=1, ddof=1).sum()
    sd = within_variance(repeats).sd
    assert (sd.value, *limits(sd)) == pytest.approx(np.sqrt(squares / [6, *stats.chi2.ppf([0.975, 0.025], 6)]))


def test_repeats_of_one_subject_neither_suffice_nor_outweigh_the_others():
    many = [Repeat("a", 0, 2)] * 50
    assert "has 50 from 1" in shortage_of(many)
    assert within_variance([*many, Repeat("b", 0, 4), Repeat("c", 0, 6)]).value == pytest.approx((2 + 8 + 18) / 3)


@pytest.mark.parametrize("effect", [0.2, 0.5, 0.8, 1.5])
def test_the_size_of_a_trial_is_that_of_the_exact_t_test(effect):
    assert subjects_per_arm(effect, 1) == np.ceil(tt_ind_solve_power(effect, alpha=0.05, power=0.8))


def test_a_trial_as_long_as_the_study_rests_on_the_spread_that_the_study_saw():
    changes = [-4, -6, -9, -3, -8, -6]
    rows = one_eye_each("patient", changes)
    [rate] = estimate_rates(rows)
    assert "needs same-day repeats" in plan_for_group(rate, rows, None).withheld
    plan = plan_for_group(rate, rows, Variance(1, 10))
    assert plan.rate_sd == pytest.approx((np.var(changes, ddof=1) - 2) ** 0.5)
    short, long = (size for size in plan.sizes if size.slowing_percent == 50)
    assert short.subjects == np.ceil(tt_ind_solve_power(3 / np.std(changes, ddof=1), alpha=0.05, power=0.8))
    assert plan_from_repeats(Variance(1, 10)).sizes[-1].subjects < long.subjects < short.subjects < short.subjects_high
