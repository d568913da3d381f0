"""The tables of a cohort's estimates, its repeatability and the trials that it could support."""

from collections.abc import Callable, Sequence

from aocones.cohort.density import DensityLevel
from aocones.cohort.estimates import Estimate, Support
from aocones.cohort.repeatability import Interval
from aocones.cohort.trials import TrialPlan, TrialSize
from aocones.publish.cohort.results import Precision
from aocones.publish.report.tables import Cell, Column, Table, figure, table_of
from aocones.publish.report.wording import counted, joined, number, range_of, span

_LEAST_P = 0.001


def rate_table(rates: Sequence[Estimate]) -> Table:
    """Each group's rate of change, and then their differences."""
    return table_of(rates, _estimate_columns(lambda each: each, "Change a year (%)", "+.2f"), _estimate_note)


def density_table(levels: Sequence[DensityLevel]) -> Table:
    """The same for density, at each eccentricity."""
    rows = [(level, estimate) for level in levels for estimate in level.estimates]
    columns: list[Column[tuple[DensityLevel, Estimate]]] = _estimate_columns(
        lambda row: row[1], "Density (/mm²)", ",.0f"
    )
    columns.insert(0, Column("Place", lambda row: Cell(row[0].name, order=row[0].eccentricity_mm), "text"))
    return table_of(rows, columns, lambda row: _estimate_note(row[1]))


def repeatability_table(measures: Sequence[Precision]) -> Table:
    """A row for each measure."""

    def note(each: Precision) -> str:
        left_out = f"{counted(each.left_out_pairs, 'more pair')} too small or too poor to use"
        return joined(each.withheld, left_out if each.left_out_pairs else "", between="; ")

    columns: list[Column[Precision]] = [
        Column("Measure", lambda each: Cell(each.measure), "text"),
        Column("Within-subject SD (%)", lambda each: _interval(each.sd_percent, ".1f")),
        Column("SD (/mm²)", lambda each: _interval(each.sd_per_mm2, ",.0f")),
        Column("ICC", lambda each: _interval(each.icc, ".3f")),
        Column("Subjects", lambda each: figure(each.subjects, ",")),
        Column("Pairs", lambda each: figure(each.pairs, ",")),
        Column("Median cones", lambda each: figure(each.median_cones, ",.0f")),
    ]
    return table_of(measures, columns, note)


def trial_table(plans: Sequence[TrialPlan]) -> Table:
    """A row for each trial."""

    def subjects(plan: TrialPlan, size: TrialSize) -> Cell:
        cases = range_of([size.subjects, size.subjects_if_lost], ",")
        return Cell(f"at least {cases}" if plan.group is None else cases, order=size.subjects)

    columns: list[Column[tuple[TrialPlan, TrialSize]]] = [
        Column(
            "Subjects like",
            lambda row: Cell("any, by measurement error alone" if row[0].group is None else row[0].group),
            "text",
        ),
        Column("Years", lambda row: figure(row[1].years, "g")),
        Column("Slowing (%)", lambda row: figure(row[1].slowing_percent, ".0f")),
        Column("Difference a year (%)", lambda row: figure(row[1].difference, ".2f")),
        Column("Subjects in each arm", lambda row: subjects(*row)),
        Column("If the spread is at its upper limit", lambda row: figure(row[1].subjects_high, ",")),
    ]
    return table_of([(plan, size) for plan in plans for size in plan.sizes], columns)


def _interval(interval: Interval | None, spec: str) -> Cell:
    return figure(interval.value, spec, interval.low, interval.high) if interval else Cell()


def _estimate_columns[Item](estimate_of: Callable[[Item], Estimate], heading: str, spec: str) -> list[Column[Item]]:
    def name(item: Item) -> Cell:
        each = estimate_of(item)
        return Cell(each.group if each.versus is None else f"{each.group} minus {each.versus}")

    def value(item: Item) -> Cell:
        own = estimate_of(item).figure
        return Cell(range_of([own.lost, own.hidden], spec), order=own.lost) if own else Cell("withheld")

    def limits(item: Item) -> Cell:
        return Cell(span(own.low, own.high, spec), order=own.low) if (own := estimate_of(item).figure) else Cell()

    def p_value(item: Item) -> Cell:
        if not (own := estimate_of(item).figure) or own.p_value is None:
            return Cell()
        return Cell(f"< {_LEAST_P}" if own.p_value < _LEAST_P else number(own.p_value, ".3f"), order=own.p_value)

    return [
        Column("Group", name, "text"),
        Column(heading, value),
        Column("95% interval", limits),
        Column("p", p_value),
        Column("Subjects", lambda item: figure(estimate_of(item).support.subjects, ",")),
        Column("Eyes", lambda item: figure(estimate_of(item).support.eyes, ",")),
    ]


def _estimate_note(estimate: Estimate) -> str:
    """A difference rests on the rows of its two groups, which say so themselves."""
    return joined(estimate.withheld, _doubts(estimate.support) if estimate.versus is None else "", between="; ")


def _doubts(support: Support) -> str:
    counts = {
        f"of {support.rows:,} measurements with cones that may be hidden or lost": support.unsettled_rows,
        "of those with a value only if they are lost": support.unreadable_rows,
        "left out, with no value in either case": support.left_out_rows,
    }
    return "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
