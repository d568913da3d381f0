"""A results folder, as scripts and notebooks use it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from aocones.core.detection import Detection
from aocones.core.errors import InputError
from aocones.core.text import some_of
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.formats.files import as_path
from aocones.formats.tables.writing import data_frame
from aocones.publish.cohort.rows import cohort_rows, repeatability_rows, trial_rows
from aocones.publish.eyes.rows import lesion_rows, region_rows
from aocones.publish.findings import Finding
from aocones.publish.study import Study, gather_study
from aocones.results.marks import current_marks, version_of_marks
from aocones.results.pixels import read_overview
from aocones.results.records import Record
from aocones.results.run import read_outcomes, read_run
from aocones.results.traits import cone_columns
from aocones.study.outputs import Outputs

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Results(Outputs):
    """The tables and cones of a results folder, with graders' corrections wherever there are any.

    They are those of the moment at which it was made. Use `open_results` again to see later edits.

    Attributes:
        folder: The results folder.
        notes: What a reader of the tables should know that no row says, a sentence each.
        errors: Why each image that failed did so.
    """

    study: Study

    @classmethod
    def of(cls, folder: Path, study: Study, notes_on_files: Sequence[str] = ()) -> Self:
        """The results of `study`, with its own notes after `notes_on_files`."""
        notes = (*notes_on_files, *study.notices.sentences, *study.missing_figures)
        return cls(folder.absolute(), study, notes=notes, errors=study.errors)

    @cached_property
    def summary(self) -> DataFrame:
        """A row for each image and each window, with the columns of `summary.csv`."""
        return data_frame(self.study.summary_rows())

    @cached_property
    def profiles(self) -> DataFrame:
        """A row for each band, with the columns of `profiles.csv`. It is empty unless the images were mapped."""
        return data_frame(self.study.profile_rows())

    @cached_property
    def changes(self) -> DataFrame:
        """A row for each later image, with the columns of `changes.csv`. It is empty unless visits were compared."""
        return data_frame(self.study.change_rows())

    @cached_property
    def regions(self) -> DataFrame:
        """A row for each region and visit, with the columns of `regions.csv`. It needs compared visits."""
        return data_frame(region_rows(self.study.eyes))

    @cached_property
    def lesions(self) -> DataFrame:
        """A row for each lesion and visit, with the columns of `lesions.csv`. It is empty if no lesion was found."""
        return data_frame(lesion_rows(self.study.eyes))

    @cached_property
    def cohort(self) -> DataFrame:
        """Each group's density and rate of change, and their differences, with the columns of `cohort.csv`."""
        return data_frame(cohort_rows(self.study.cohort))

    @cached_property
    def repeatability(self) -> DataFrame:
        """The within-subject SD and the ICC, with the columns of `repeatability.csv`. It needs repeats or overlaps."""
        return data_frame(repeatability_rows(self.study.cohort))

    @cached_property
    def trial_sizes(self) -> DataFrame:
        """How many subjects a trial would need, with the columns of `trial-sizes.csv`."""
        return data_frame(trial_rows(self.study.cohort))

    @property
    def images(self) -> list[str]:
        """The names of the images that were counted, as the `image` column gives them."""
        return [each.record.entry.label for each in self.study.images]

    def detection(self, image: str | int) -> Detection:
        """One image's cones, areas and status, corrected where a grader has edited them.

        Args:
            image: Its name in the `image` column, or the number of a row of `summary`.

        Returns:
            What `detect` gives, which `measure` and `compare_visits` take. Its `pixels` are None if the image's file
            is gone or has changed.

        Raises:
            AOConesError: If not exactly one counted image has that name, or it was edited after this object was made.
        """
        record, found = self._marks(image)
        return replace(found, pixels=read_overview(self.folder, record))

    def cones(self, image: str | int) -> DataFrame:
        """One image's cones as a table, corrected where a grader has edited them.

        Args:
            image: Its name in the `image` column, or the number of a row of `summary`.

        Returns:
            A row for each cone, with `x`, `y`, `score`, `size_px`, and any class, diameter and reflectance.

        Raises:
            AOConesError: If not exactly one counted image has that name, or it was edited after this object was made.
        """
        from pandas import DataFrame

        found = self._marks(image)[1]
        x, y = found.points.xy.T
        classes = {} if found.classes is None else {"class": found.classes}
        return DataFrame({"x": x, "y": y, **cone_columns(found), **classes})

    def _repr_html_(self) -> str:
        return self.html_with(self.changes if self.study.pairs else self.summary)

    @cached_property
    def _rows_by_name(self) -> dict[str, list[Finding]]:
        rows: dict[str, list[Finding]] = defaultdict(list)
        for finding in self.study.summary:
            rows[finding.label] += [] if finding.window else [finding]
        return dict(rows)

    def _marks(self, image: str | int) -> tuple[Record, Detection]:
        """The image's record, and the cones that its rows were measured on."""
        summary = self.study.summary
        rows = self._rows_by_name.get(image, []) if isinstance(image, str) else summary[image:][:1]
        if len(rows) > 1:
            raise InputError(f"{self.folder} holds {len(rows)} images named {image!r}; give its row's number instead")
        if not rows or (result := rows[0].image) is None:
            why = rows[0].region.message if rows else f"it holds {some_of(self.images) or 'none'}"
            raise InputError(f"{self.folder} holds no counted image {image!r}: {why}")
        record, grader = result.record, self.study.run.grader
        if version_of_marks(self.folder, record, grader) != result.marks_version:
            raise InputError(f"the cones of {record.entry.label} have changed since; call open_results again")
        return record, current_marks(self.folder, record, grader).found


def open_results(folder: AnyPath, *, progress: Progress = no_progress) -> Results:
    """Open a results folder of any release. Nothing in it is changed, and nothing is counted again.

    The figures include every edit so far, even those that the folder's own tables do not show yet.

    Args:
        folder: What `count_study`, `map_study` or `compare_study` wrote, or their commands.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        Its tables and cones.

    Raises:
        AOConesError: If it is not a results folder, is damaged, or is from a newer aocones.
    """
    folder = as_path(folder)
    return Results.of(folder, gather_study(folder, read_outcomes(folder), read_run(folder), None, progress))
