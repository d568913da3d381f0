"""How often the cohort's 95% intervals hold the truth, on simulated tables with known rates and densities.

    python benchmarks/cohorts.py [--cohorts 200] [--only NAME]

No image is made. docs/cohorts.md gives the results.
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
from scipy import stats

from aocones.cohort.density import estimate_densities
from aocones.cohort.observations import Eye, FollowUp, Reading, Repeat, Sample
from aocones.cohort.rates import estimate_rates
from aocones.cohort.repeatability import intraclass_correlation, within_variance
from aocones.cohort.trials import plan_for_group
from aocones.mosaic.norms import expected_density


@dataclass(frozen=True)
class Group:
    """The mean and the SDs of its true rates, in percent a year."""

    name: str
    rate: float
    subject_sd: float
    eye_sd: float
    place_sd: float


CONTROLS = Group("control", -0.3, 0.3, 0.2, 0.2)
PATIENTS = Group("patient", -5, 2, 1, 1)
ERROR_SD = 1.5
"""Of one visit, in percent."""


@dataclass(frozen=True)
class Design:
    controls: int
    patients: int
    visits: tuple[float, ...] = (0.5, 1, 1.5, 2)
    missed: float = 0.2
    """The chance of missing each visit after the first, short of all of them."""
    both_eyes: float = 0.6
    most_places: int = 1
    is_skewed: bool = False
    """Whether a few subjects lose cones much faster than the rest."""
    fellow_eyes: float = 0
    """The share of the patients whose other eye is among the controls."""
    unreadable: float = 0
    """The chance that a patient's eye with a fast loss shows nothing at any later visit."""


DESIGNS = {
    "3 + 3 subjects": Design(3, 3),
    "6 + 6": Design(6, 6),
    "20 + 20": Design(20, 20),
    "16 controls + 4 patients": Design(16, 4),
    "4 controls + 16 patients": Design(4, 16),
    "8 + 8, two visits": Design(8, 8, visits=(1,)),
    "8 + 8, half of the visits missed": Design(8, 8, visits=(0.3, 1, 2, 3), missed=0.5),
    "6 + 6, up to 4 places an eye": Design(6, 6, most_places=4),
    "8 + 8, skewed rates": Design(8, 8, is_skewed=True),
    "8 subjects, an eye in each group": Design(8, 8, fellow_eyes=1),
    "8 + 8, half with an eye in each group": Design(8, 8, fellow_eyes=0.5),
    "10 + 10, the worst eyes unreadable": Design(10, 10, unreadable=0.7),
}


def simulate_eyes(design, random):
    """Each eye with its group, and its subject's effect in SDs."""
    count = design.controls + design.patients
    effects = 2 - random.gamma(4, 0.5, count) if design.is_skewed else random.normal(size=count)
    shared = round(design.fellow_eyes * design.patients)
    for number in range(count):
        group = CONTROLS if number < design.controls else PATIENTS
        if number < shared:
            yield Eye(f"S{number}", "OD", group.name), group, effects[number]
        elif 0 <= (fellow := number - design.controls) < shared:
            yield Eye(f"S{fellow}", "OS", group.name), group, effects[fellow]
        else:
            for side in ("OD", "OS")[: 1 + (random.random() < design.both_eyes)]:
                yield Eye(f"S{number}", side, group.name), group, effects[number]


def simulate_follow_ups(design, random):
    """Each change shares the error of its place's first visit."""
    rows = []
    for eye, group, effect in simulate_eyes(design, random):
        rate = group.rate + effect * group.subject_sd + random.normal(0, group.eye_sd)
        kept = [years for years in design.visits if random.random() > design.missed] or design.visits[:1]
        times = np.array(kept) + random.uniform(-0.04, 0.04, len(kept))
        is_unreadable = group is PATIENTS and rate < group.rate - 1 and random.random() < design.unreadable
        for place in range(random.integers(design.most_places) + 1):
            errors = random.normal(0, ERROR_SD, len(times)) - random.normal(0, ERROR_SD)
            percents = (rate + random.normal(0, group.place_sd)) * times + errors
            for years, percent in zip(times.tolist(), percents.tolist(), strict=True):
                reading = Reading(None, -100) if is_unreadable else Reading(percent, percent)
                rows.append(FollowUp(eye, str(place), years, reading))
    return rows


def simulate_samples(design, random):
    """Patients have 70% of histology's density and controls 100%. Patients are sampled further out."""
    rows = []
    for eye, group, effect in simulate_eyes(design, random):
        share, sd, nearest = (0.7, 0.15, 1.2) if group is PATIENTS else (1, 0.08, 1)
        share += sd * (effect + random.normal(0, 0.4))
        for eccentricity in random.uniform(nearest, nearest + 0.3, random.integers(4) + 1):
            expected = float(expected_density(eccentricity))
            density = expected * (share + random.normal(0, 0.05))
            rows.append(Sample(eye, eccentricity, Reading(density, density), expected))
    return rows


def holds(figure, truth):
    return figure.low <= truth <= figure.high


def rate_coverage(design, cohorts):
    """The shares of the intervals that hold the difference and the patients' rate, and the difference's mean error."""
    found = [estimate_rates(simulate_follow_ups(design, np.random.default_rng(seed))) for seed in range(cohorts)]
    given = [(patients.figure, difference.figure) for _, patients, difference in found if difference.figure]
    truth = PATIENTS.rate - CONTROLS.rate
    return (
        np.mean([holds(difference, truth) for _, difference in given]),
        np.mean([holds(patients, PATIENTS.rate) for patients, _ in given]),
        np.mean([difference.hidden for _, difference in given]) - truth,
        cohorts - len(given),
    )


def density_coverage(design, cohorts):
    levels = [estimate_densities(simulate_samples(design, np.random.default_rng(seed)))[0] for seed in range(cohorts)]
    return np.mean([holds(level.estimates[-1].figure, -0.3 * level.expected) for level in levels])


def repeatability_coverage(subjects, most_repeats, unevenness, cohorts):
    """A subject's repeats share their first image. `unevenness` is the SD of the log of a subject's error."""
    held = []
    for seed in range(cohorts):
        random, repeats = np.random.default_rng(seed), []
        for subject in range(subjects):
            error = np.exp(random.normal(-(unevenness**2), unevenness))
            first, *others = random.normal(100, 3) + random.normal(0, error, random.integers(most_repeats) + 2)
            repeats += [Repeat(str(subject), first, other) for other in others]
        held.append((holds(within_variance(repeats).sd, 1), holds(intraclass_correlation(repeats), 0.9)))
    return np.mean(held, axis=0)


def trial_power(cohorts):
    """The mean power of one-year trials to halve the rate, each sized from a study of 20 patients."""
    powers, sd = [], np.linalg.norm([PATIENTS.subject_sd, PATIENTS.eye_sd, PATIENTS.place_sd, ERROR_SD, ERROR_SD])
    for seed in range(cohorts):
        random = np.random.default_rng(seed)
        rows = simulate_follow_ups(Design(0, 20), random)
        size = plan_for_group(estimate_rates(rows)[0], rows, None).sizes[1]
        treated, untreated = random.normal(0, sd, (2, size.subjects, 200))
        powers.append(np.mean(stats.ttest_ind(treated + size.difference, untreated).pvalue < 0.05))
    return np.mean(powers)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--only", default="", help="Run only the designs whose names hold this text.")
    arguments = parser.parse_args()
    cohorts = arguments.cohorts
    print("| Simulated design | Difference of rates | Patients' rate | Bias | Withheld | Difference of densities | s |")
    for name, design in DESIGNS.items():
        if arguments.only in name:
            start = time.process_time()
            difference, patients, bias, withheld = rate_coverage(design, cohorts)
            density, seconds = density_coverage(design, cohorts), (time.process_time() - start) / cohorts
            figures = f"{difference:.1%} | {patients:.1%} | {bias:+.2f} | {withheld} | {density:.1%} | {seconds:.2f}"
            print(f"| {name} | {figures} |", flush=True)
    if not arguments.only:
        print("| Simulated repeats | Within-subject SD | ICC |")
        for subjects, repeats, unevenness in ((6, 1, 0), (20, 1, 0), (6, 6, 0), (20, 6, 0), (6, 6, 0.3), (20, 6, 0.3)):
            sd, icc = repeatability_coverage(subjects, repeats, unevenness, cohorts)
            print(f"| {subjects} subjects, up to {repeats} repeats, unevenness {unevenness} | {sd:.1%} | {icc:.1%} |")
        print(f"Simulated trials of the planned size have a mean power of {trial_power(cohorts):.0%}.")


if __name__ == "__main__":
    main()
