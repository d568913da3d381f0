"""All that a results folder holds, as it stands now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from aocones.core.detection import Status
from aocones.core.types import Attempts, Progress, attempt_here
from aocones.formats.tables.writing import Row
from aocones.manifest.timeline import is_pair
from aocones.publish.cohort.gathering import gather_cohort
from aocones.publish.cohort.results import Cohort
from aocones.publish.cohort.saving import doubts_about_norm
from aocones.publish.cohort.z_maps import ZMap, write_against_controls
from aocones.publish.current import ImageResult, current_result, one_place_a_pair
from aocones.publish.findings import Finding, list_findings
from aocones.publish.notices import Notices, notices_about
from aocones.publish.rows import profile_rows, summary_rows
from aocones.results.grading.edits import follow_pixels
from aocones.results.records import Failure, Record
from aocones.results.run import Run
from aocones.results.writer import ResultsWriter

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison, Comparisons
    from aocones.publish.eyes.course import EyeCourse

_MOST_PLACE_NOTES = 3
"""More would bury the rest. The table has them all."""


@dataclass(frozen=True, eq=False)
class Study:
    """Every table, figure and page of a results folder is made from this."""

    run: Run
    summary: Sequence[Finding]
    """Each image, followed by its windows."""
    profile: Sequence[Finding]
    comparisons: Comparisons | None
    notices: Notices
    z_maps: Sequence[ZMap] = ()
    """Each montage against the controls. They are made only when the folder is written."""

    @cached_property
    def cohort(self) -> Cohort:
        """The statistics of its groups, which are fitted when they are first asked for."""
        return gather_cohort(self.summary, self.profile, self.comparisons, self.run.controls)

    @property
    def images(self) -> list[ImageResult]:
        """Those that were counted."""
        return [each.image for each in self.summary if each.image and each.is_whole_image]

    @property
    def pairs(self) -> Sequence[Comparison]:
        """The comparisons of visits, if there are any."""
        return self.comparisons.pairs if self.comparisons else ()

    @property
    def eyes(self) -> Sequence[EyeCourse]:
        """Each place that was followed over several visits."""
        return self.comparisons.eyes if self.comparisons else ()

    @property
    def errors(self) -> tuple[str, ...]:
        """Why each tile, image or window that failed did so."""
        failed = (each.region.message for each in self.summary if each.region.status == Status.ERROR)
        return tuple(dict.fromkeys((*self.notices.failed_tiles, *failed)))

    @property
    def missing_figures(self) -> list[str]:
        """A sentence for each setting or manifest column that would fill empty cells."""
        images, sentences = self.images, []
        if unscaled := sum(image.record.scale is None for image in images):
            sentences.append(
                f"No scale for {unscaled:,} of {len(images):,} images, so their densities are empty. "
                "Give `um_per_px`, `px_per_degree` with `axial_length`, or a row in a `scale_table`; or give the "
                "manifest a column um_per_px."
            )
        if self.comparisons:
            from aocones.publish.changes.text import doubts_about

            sentences += doubts_about(self.comparisons)
        sentences += doubts_about_norm(self.run.norm, self.summary) if self.run.norm else []
        notes = (
            note for each in self.summary for note in (each.map and each.map.why_no_profiles, each.norm_note) if note
        )
        errors = "\n".join(self.errors)
        return sentences + [note for note in dict.fromkeys(notes) if note not in errors][:_MOST_PLACE_NOTES]

    def summary_rows(self) -> list[Row]:
        """Those of `summary.csv`. An image that was compared with several first images gives the gravest verdict."""
        return summary_rows(self.summary, sorted(self.pairs, key=lambda each: each.gravity))

    def profile_rows(self) -> list[Row]:
        """Those of `profiles.csv`."""
        return profile_rows(self.profile)

    def change_rows(self) -> list[Row]:
        """Those of `changes.csv`."""
        return [each.row() for each in self.pairs]


def gather_study(
    folder: Path,
    outcomes: Sequence[Record | Failure],
    run: Run,
    writer: ResultsWriter | None,
    progress: Progress,
    attempts: Attempts = attempt_here,
) -> Study:
    """With graders' corrections wherever there are any. Only with a `writer` is any file written."""
    unused_edits = follow_pixels(folder, [each for each in outcomes if isinstance(each, Record)], link=bool(writer))
    current = [current_result(folder, each, run, writer) if isinstance(each, Record) else each for each in outcomes]
    current = one_place_a_pair(folder, current, run.grader)
    images, comparisons = [each for each in current if isinstance(each, ImageResult)], None
    if run.comparison:
        from aocones.publish.changes.comparing import compare_images
        from aocones.publish.changes.sides import images_to_compare
        from aocones.publish.eyes.centre import with_borrowed_centres

        comparisons = compare_images(
            folder, images_to_compare(images), run, is_one_pair(outcomes), writer, progress, attempts
        )
        current = with_borrowed_centres(current, comparisons.eyes)
    summary, profile = list_findings(current, run)
    z_maps = write_against_controls(summary, profile, writer, progress) if writer else ()
    return Study(run, summary, profile, comparisons, notices_about(folder, images, unused_edits), z_maps)


def is_one_pair(outcomes: Sequence[Record | Failure]) -> bool:
    """Whether they are two images to compare in their order."""
    return is_pair([(each if isinstance(each, Failure) else each.entry).columns for each in outcomes])
