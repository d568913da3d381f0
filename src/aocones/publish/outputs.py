"""Writing a study's tables, figures and report."""

import re
from collections.abc import Sequence

from aocones.core.types import Attempts, Progress, attempt_here
from aocones.formats.layout import (
    CHANGES,
    COHORT,
    COMPARISONS,
    CORRECTED,
    EYES,
    LESIONS,
    PROFILES,
    REGIONS,
    REPEATABILITY,
    SUMMARY,
    TRIAL_SIZES,
    WORKBOOK,
)
from aocones.formats.tables.workbooks import encode_workbook
from aocones.formats.tables.writing import Cell, Row, encode_table
from aocones.publish.audit import write_audit
from aocones.publish.cohort.rows import cohort_rows, repeatability_rows, trial_rows
from aocones.publish.export import export_points, exported_tools
from aocones.publish.eyes.rows import lesion_rows, region_rows
from aocones.publish.report.writing import write_report
from aocones.publish.study import Study, gather_study
from aocones.results.records import Failure, Record
from aocones.results.writer import ResultsWriter

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d{0,5}[1-9])?")
_NAMES = {"image", "subject", "group", "versus", "region", "before", "after", "first_image", "fovea_from"}
"""These columns stay text in the workbook, even where they read as numbers."""


def publish(
    outcomes: Sequence[Record | Failure], writer: ResultsWriter, progress: Progress, attempts: Attempts = attempt_here
) -> Study:
    """Writes the tables and the report, and any export that the folder holds, again. `attempts` compares the eyes."""
    study = write_tables(outcomes, writer, progress, attempts)
    if tools := exported_tools(writer):
        export_points(outcomes, writer, tools)
    return study


def write_tables(
    outcomes: Sequence[Record | Failure], writer: ResultsWriter, progress: Progress, attempts: Attempts = attempt_here
) -> Study:
    """Writes the tables and the report, by the choices in `writer.run`, and removes those that no longer apply."""
    study = gather_study(writer.folder, outcomes, writer.run, writer, progress, attempts)
    summary, profile, changes = study.summary_rows(), study.profile_rows(), study.change_rows()
    writer.write_or_drop(CHANGES, encode_table(changes) if changes else None)
    writer.write(SUMMARY, encode_table(summary))
    sheets = {"Summary": summary, "Profiles": profile, "Changes": changes}
    for name, sheet, rows in (
        (REGIONS, "Regions", region_rows(study.eyes)),
        (LESIONS, "Lesions", lesion_rows(study.eyes)),
        (COHORT, "Cohort", cohort_rows(study.cohort)),
        (REPEATABILITY, "Repeatability", repeatability_rows(study.cohort)),
        (TRIAL_SIZES, "Trial sizes", trial_rows(study.cohort)),
    ):
        writer.write_or_drop(name, encode_table(rows) if rows else None)
        sheets[sheet] = rows
    writer.write(WORKBOOK, encode_workbook({name: list(map(_typed, rows)) for name, rows in sheets.items() if rows}))
    writer.write_or_drop(PROFILES, encode_table(profile) if profile else None)
    write_audit(writer, [image.record for image in study.images])
    if study.comparisons is None:
        writer.drop(COMPARISONS, quietly=True)
    writer.drop_unwritten("changes", EYES, quietly=study.comparisons is not None)
    writer.drop_unwritten(CORRECTED, quietly=True)
    write_report(study, writer)
    return study


def _typed(row: Row) -> Row:
    """A manifest's numbers as numbers, where that changes no digit."""

    def typed(value: Cell) -> Cell:
        if not isinstance(value, str) or not _PLAIN_NUMBER.fullmatch(value):
            return value
        return int(value) if "." not in value else float(value) if len(value) < 9 else value

    return {name: value if name in _NAMES else typed(value) for name, value in row.items()}
