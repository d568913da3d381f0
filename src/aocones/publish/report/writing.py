"""Writing the report, and the files of the plots that it shows."""

from aocones.formats.layout import REPORT
from aocones.publish.report.contents import Contents
from aocones.publish.report.study_page import render_report
from aocones.publish.report.topics import PLOTTED, plot_file, study_topics
from aocones.publish.study import Study
from aocones.results.writer import ResultsWriter


def write_report(study: Study, writer: ResultsWriter) -> None:
    """Call it last, since the report links to the files that the folder holds by then."""
    contents = Contents(study)
    topics = study_topics(study, contents)
    plots = {topic.name: topic.plot for topic in topics}
    for name in PLOTTED:
        files = {}
        if plot := plots.get(name):
            # The plotting library takes longer to load than a crop takes to count.
            from aocones.publish.pictures.chart_files import plot_files

            files = plot_files(plot)
        for ending in ("svg", "png"):
            writer.write_or_drop(plot_file(name, ending), files.get(ending))
    writer.write(REPORT, render_report(writer.folder, study, contents, topics))
