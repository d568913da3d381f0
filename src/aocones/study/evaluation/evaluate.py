"""Scoring models, saved detections or graders against manual marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

from pydantic import DirectoryPath, NonNegativeInt

from aocones.core.strict import Strict, checking_settings
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.card import ModelIdentity
from aocones.detection.model import Model, as_model
from aocones.evaluation.matching import BORDER
from aocones.formats.files import as_path
from aocones.formats.layout import EDITS
from aocones.formats.tables.writing import data_frame
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.scaling import Scaling
from aocones.results.writer import Call, ResultsWriter
from aocones.study.evaluation.graders import compare_graders
from aocones.study.evaluation.scores import image_rows, score_rows, write_scores
from aocones.study.evaluation.trials import TrialResult, plan_trials, run_trial
from aocones.study.outputs import Outputs
from aocones.study.settings import Origin

if TYPE_CHECKING:
    from pandas import DataFrame


class _Settings(Strict):
    origin: Origin | None
    border: NonNegativeInt
    detections: DirectoryPath | None
    models: list[ModelIdentity]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Outputs):
    """What `evaluate_study` found.

    Attributes:
        trials: One for each method on each set of images.
    """

    trials: tuple[TrialResult, ...]

    @cached_property
    def scores(self) -> DataFrame:
        """A row for each method on each set of images, with the columns of `scores.csv`."""
        return data_frame(score_rows(self.trials))

    @cached_property
    def per_image(self) -> DataFrame:
        """A row for each image and method, with the columns of `scores-per-image.csv`."""
        return data_frame(image_rows(self.trials))

    def _repr_html_(self) -> str:
        return self.html_with(self.scores)


def evaluate_study(
    inputs: Inputs,
    output: AnyPath,
    *,
    model: Model | AnyPath | Sequence[Model | AnyPath] | None = None,
    detections: AnyPath | None = None,
    origin: Origin | None = None,
    border: int = BORDER,
    um_per_px: float | None = None,
    px_per_degree: float | None = None,
    axial_length: float | None = None,
    scale_table: AnyPath | None = None,
    ignore_metadata_scale: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Score detections against manual marks, as `aocones evaluate` does.

    Args:
        inputs: A manifest with a points column, images with marks beside them, a clone of the Cunefare 2017
            benchmark, or a results folder that two graders have reviewed.
        output: The folder for the tables and the Bland-Altman plots.
        model: A model folder, "default" or "delaunay", or several to compare. The default is the bundled model.
        detections: A folder of saved points to score.
        border: Ignore cones within this many pixels of the edge.
        origin, um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale, progress: As for
            `count_study`.

    Returns:
        The scores. An image that cannot be scored is left out of them, and its message is in `errors`.

    Raises:
        AOConesError: If there are no manual marks, a setting or a model is wrong, or `output` cannot be written.
    """
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    paths, named = as_paths(inputs), [model] if isinstance(model, Model | str | PathLike) else list(model or ())
    models = list(map(as_model, named)) or ([] if detections else [as_model(None)])
    with checking_settings():
        saved, identities = as_path(detections) if detections else None, [each.card.identity for each in models]
        settings = _Settings(origin=origin, border=border, detections=saved, models=identities)
    between_graders = len(paths) == 1 and (paths[0] / EDITS).is_dir() and not (named or detections)
    of_graders = compare_graders(paths[0], border) if between_graders else []
    planned = [] if between_graders else plan_trials(paths, models, saved, origin)
    with ResultsWriter(output, Call("evaluate", paths, (scaling.settings, settings))) as writer:
        trials = [*of_graders, *(run_trial(each, scaling, origin, border, progress) for each in planned)]
        write_scores(trials, writer)
    errors = tuple(dict.fromkeys(message for each in trials for _, message in each.failures))
    notes = (*writer.notes, *(note for each in of_graders for note in each.notes))
    return Evaluation(writer.folder, tuple(trials), notes=notes, errors=errors)
