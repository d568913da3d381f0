"""The report of a results folder: what needs attention, what the study found, and how each eye is."""

from collections.abc import Sequence
from pathlib import Path

from aocones.core.detection import Status
from aocones.formats.layout import REPORT, TABLES
from aocones.publish.report.album import files_among
from aocones.publish.report.attention import list_concerns
from aocones.publish.report.contents import Contents, file_link
from aocones.publish.report.eyes import Panels, eye_sections, pictures_left_out
from aocones.publish.report.measurements import summary_table
from aocones.publish.report.methods import describe_methods
from aocones.publish.report.page import render
from aocones.publish.report.panels import VORONOI_KEY, image_panels, overlay_key
from aocones.publish.report.topics import Topic, plot_file, why_no_eccentricity_plot
from aocones.publish.report.wording import counted, joined, size_of
from aocones.publish.study import Study

PICTURE_MEGABYTES = 8
"""The room for pictures in one page. The time that a page takes to open grows with it."""


def render_report(folder: Path, study: Study, contents: Contents, topics: Sequence[Topic]) -> bytes:
    """The page links only to the files that `folder` holds."""
    if contents.pairs:
        # A plain count starts sooner without the code that compares visits.
        from aocones.publish.report.changes import change_key, change_panels, change_table
        from aocones.publish.report.courses import course_panels

        panels = Panels(
            image_panels(folder, study, contents.shown_places, 0.3 * PICTURE_MEGABYTES),
            change_panels(folder, study, contents.shown_pairs, 0.45 * PICTURE_MEGABYTES),
            course_panels(folder, contents.shown_courses, 0.25 * PICTURE_MEGABYTES),
        )
        comparisons, colours = change_table(contents), change_key(study.pairs)
    else:
        panels = Panels(image_panels(folder, study, contents.shown_places, PICTURE_MEGABYTES), {}, {})
        comparisons, colours = None, []
    return render(
        "report.html",
        title=folder.resolve().name,
        subtitle=_subtitle(contents),
        is_simulated=any(place.whole.columns.get("source") == "simulated" for place in contents.places),
        contents=contents,
        concerns=list_concerns(study, contents),
        topics=[
            (each, files_among(folder, plot_file(each.name, "svg"), plot_file(each.name, "png"), each.table_file))
            for each in topics
        ],
        cohort_notes=study.cohort.notes,
        why_no_plot=why_no_eccentricity_plot(contents),
        eyes=eye_sections(contents.eyes, panels),
        overlay_key=overlay_key(contents.shown_places),
        voronoi_key=VORONOI_KEY,
        change_table=comparisons,
        change_key=colours,
        left_out=pictures_left_out(contents, panels),
        summary_table=summary_table(contents),
        summary_rows=sum(1 + len(place.windows) for place in contents.places),
        table_files=[(name, file_link(name)) for name in TABLES if name != REPORT and (folder / name).is_file()],
        methods=describe_methods(study),
    )


def _subtitle(contents: Contents) -> str:
    wholes = [place.whole for place in contents.places if place.record]
    eyes = [eye for eye in contents.eyes if eye.subject]
    subjects = len({eye.subject.casefold() for eye in eyes})
    return joined(
        f"Cone counts of {size_of(wholes)}",
        counted(subjects, "subject") if subjects else "",
        counted(len(eyes), "eye") if any(eye.side for eye in eyes) else "",
        counted(len(contents.pairs), "comparison") + " of visits" if contents.pairs else "",
        f"{sum(each.region.status == Status.OK for each in wholes):,} of {len(wholes):,} of usable quality"
        if len(wholes) > 1
        else "",
    )
