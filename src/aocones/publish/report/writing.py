"""Writing the report, and the files of the plots that it shows."""

from aocones.formats.layout import REPORT
from aocones.publish.report.contents import Contents
from aocones.publish.report.study_page import render_report
from aocones.publish.report.study_plots import PLOT_FILES, study_plots
from aocones.publish.study import Study
from aocones.results.writer import ResultsWriter


def write_report(study: Study, writer: ResultsWriter) -> None:
    """Call it last, since the report links to the files that the folder holds by then."""
    contents = Contents(study)
    plots = study_plots(study, contents)
    for name in PLOT_FILES:
        files = {}
        if name in plots:
            # The plotting library takes longer to load than a crop takes to count.
            from aocones.publish.pictures.chart_files import plot_files

            files = plot_files(plots[name])
        for ending in ("svg", "png"):
            writer.write_or_drop(f"{name}.{ending}", files.get(ending))
    writer.write(REPORT, render_report(writer.folder, study, contents, plots))
