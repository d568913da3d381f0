"""Exporting a results folder's points to other tools."""

from dataclasses import dataclass

from aocones.core.errors import SettingsError
from aocones.core.types import AnyPath, no_progress
from aocones.formats.files import as_path
from aocones.formats.layout import EDITS
from aocones.publish.export import TOOLS, Exported, export_points
from aocones.publish.outputs import write_tables
from aocones.results.hand_edits import is_edited_by_hand
from aocones.results.run import read_outcomes, read_records
from aocones.results.settings import ExportTool
from aocones.results.writer import Call, ResultsWriter
from aocones.study.outputs import Outputs


@dataclass(frozen=True, repr=False)
class Export(Outputs):
    """What `export_study` wrote.

    Attributes:
        tools: Those that were asked for. Each has a subfolder of its name.
        images: For each image, its `label`, whether it `has_files`, and any `warning`.
    """

    tools: tuple[ExportTool, ...]
    images: tuple[Exported, ...]


def export_study(folder: AnyPath, *, to: ExportTool | None = None) -> Export:
    """Write a results folder's points, with any corrections, as Metricks and ImageJ open them.

    If there are corrections, the folder's tables are brought up to date too, so that they agree with the export.

    Args:
        folder: The results folder, in which the export is written.
        to: "metricks" or "imagej". The default is both.

    Returns:
        What became of each image.

    Raises:
        AOConesError: If `folder` is not a results folder or cannot be written.
    """
    if to not in (None, *TOOLS):
        raise SettingsError(f"`to` must be {' or '.join(TOOLS)}, not {to!r}")
    folder, tools, notes = as_path(folder), (to,) if to else TOOLS, list[str]()
    is_corrected = any(is_edited_by_hand(folder, each) for each in read_records(folder)) or (folder / EDITS).is_dir()
    with ResultsWriter(folder, Call("export")) as writer:
        outcomes = read_outcomes(folder)
        if is_corrected:
            notices = write_tables(outcomes, writer, no_progress).notices
            notes = [*filter(None, [notices.whose_marks]), *notices.sentences]
        images = export_points(outcomes, writer, tools)
    return Export(folder, tools, tuple(images), notes=(*writer.notes, *notes))
