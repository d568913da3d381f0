"""Find, count and measure cone photoreceptors in adaptive-optics images of the retina.

The names here are the public ones. `detect`, `measure` and `compare_visits` work on single images. Each command has a
function, such as `count_study`, and `open_results` opens what they wrote. Anything in a subpackage can change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from aocones.core.version import VERSION

if TYPE_CHECKING:
    from aocones.core.detection import Detection, Status
    from aocones.core.errors import AOConesError
    from aocones.core.image import Image
    from aocones.core.points import Points
    from aocones.core.scale import Scale
    from aocones.core.window import Window
    from aocones.detection.detect import detect
    from aocones.detection.model import load_model
    from aocones.diagnosis.commands import (
        ClassifierScores,
        Predictions,
        evaluate_classifier,
        predict_diagnosis,
        train_classifier,
    )
    from aocones.formats.images.reading import read_image
    from aocones.mosaic.metrics import Metrics, measure
    from aocones.review.session import ReviewSession, review_study
    from aocones.study.compare import compare_study
    from aocones.study.count import count_study
    from aocones.study.demo import demo_study
    from aocones.study.evaluation.evaluate import Evaluation, evaluate_study
    from aocones.study.export import Export, export_study
    from aocones.study.map import map_study
    from aocones.study.metrics.table import MetricsTable, measure_study
    from aocones.study.report import report_study
    from aocones.study.results import Results, open_results
    from aocones.study.run.run import run_study
    from aocones.study.simulate import Simulation, simulate_study
    from aocones.study.stitch.stitch import Stitching, stitch_study
    from aocones.training.train_model import Training, train_model
    from aocones.visits.change import Change
    from aocones.visits.compare import compare_visits

__version__ = VERSION
__all__ = [
    "AOConesError",
    "Change",
    "ClassifierScores",
    "Detection",
    "Evaluation",
    "Export",
    "Image",
    "Metrics",
    "MetricsTable",
    "Points",
    "Predictions",
    "Results",
    "ReviewSession",
    "Scale",
    "Simulation",
    "Status",
    "Stitching",
    "Training",
    "Window",
    "compare_study",
    "compare_visits",
    "count_study",
    "demo_study",
    "detect",
    "evaluate_classifier",
    "evaluate_study",
    "export_study",
    "load_model",
    "map_study",
    "measure",
    "measure_study",
    "open_results",
    "predict_diagnosis",
    "read_image",
    "report_study",
    "review_study",
    "run_study",
    "simulate_study",
    "stitch_study",
    "train_classifier",
    "train_model",
]

# Each is loaded on first use, so that `aocones --help` does not wait for onnxruntime.
_HOMES = {
    "AOConesError": "core.errors",
    "Change": "visits.change",
    "ClassifierScores": "diagnosis.commands",
    "Detection": "core.detection",
    "Evaluation": "study.evaluation.evaluate",
    "Export": "study.export",
    "Image": "core.image",
    "Metrics": "mosaic.metrics",
    "MetricsTable": "study.metrics.table",
    "Points": "core.points",
    "Predictions": "diagnosis.commands",
    "Results": "study.results",
    "ReviewSession": "review.session",
    "Scale": "core.scale",
    "Simulation": "study.simulate",
    "Status": "core.detection",
    "Stitching": "study.stitch.stitch",
    "Training": "training.train_model",
    "Window": "core.window",
    "compare_study": "study.compare",
    "compare_visits": "visits.compare",
    "count_study": "study.count",
    "demo_study": "study.demo",
    "detect": "detection.detect",
    "evaluate_classifier": "diagnosis.commands",
    "evaluate_study": "study.evaluation.evaluate",
    "export_study": "study.export",
    "load_model": "detection.model",
    "map_study": "study.map",
    "measure": "mosaic.metrics",
    "measure_study": "study.metrics.table",
    "open_results": "study.results",
    "predict_diagnosis": "diagnosis.commands",
    "read_image": "formats.images.reading",
    "report_study": "study.report",
    "review_study": "review.session",
    "run_study": "study.run.run",
    "simulate_study": "study.simulate",
    "stitch_study": "study.stitch.stitch",
    "train_classifier": "diagnosis.commands",
    "train_model": "training.train_model",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'aocones' has no attribute {name!r}")
    return getattr(import_module(f"aocones.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
