"""Training a classifier, and comparing several, on a labelled manifest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from aocones.core.errors import InputError
from aocones.core.extras import require_extra
from aocones.core.types import Array, Progress, no_progress
from aocones.core.version import VERSION
from aocones.detection.card import CARD_FILE as MODEL_CARD
from aocones.detection.card import NETWORK_FILE
from aocones.detection.model import Model, load_model
from aocones.diagnosis.card import CARD_FILE, DENSITY_MODEL, WEIGHTS_FILE, ClassifierCard, ClassifierSettings
from aocones.diagnosis.cases import Case, read_cases
from aocones.diagnosis.cohort import Cohort, read_labels, require_enough_subjects
from aocones.diagnosis.linear import fit_linear, fit_space, linear_logits, standardised
from aocones.diagnosis.outputs import write_validations
from aocones.diagnosis.validate import Validation, cross_validate
from aocones.manifest.entry import Entry
from aocones.manifest.scaling import Scaling
from aocones.results.writer import ResultsWriter

if TYPE_CHECKING:
    from aocones.training.classifier.coded import Transfer


@dataclass
class CohortTrial:
    """A cohort, and the classifiers to try on it. Everything that can be wrong is refused before any is trained."""

    entries: Sequence[Entry]
    classifiers: Sequence[ClassifierSettings]
    label: str | None = None
    scaling: Scaling = field(default_factory=Scaling)
    density_model: Path | None = None
    weights: Path | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    progress: Progress = no_progress

    def __post_init__(self) -> None:
        labels = read_labels(self.entries, self.label)
        classes = sorted(set(labels), key=str.casefold)
        require_enough_subjects([entry.subject for entry in self.entries], labels, classes, "subjects")
        self._transfers = {each: self._transfer(each) for each in self.classifiers if each.kind != "features"}
        kinds, side = {each.kind for each in self.classifiers}, self.classifiers[0].input_px
        self.cases: list[Case] = read_cases(self.entries, self.scaling, kinds, side, self._density, self.progress)
        self.cohort = Cohort.of(self.cases, labels, classes)
        named = [classes[label] for label in self.cohort.labels]
        require_enough_subjects(self.cohort.subjects.tolist(), named, classes, "subjects with a gradable image")

    def compare(self, writer: ResultsWriter) -> list[Validation]:
        """Cross-validate each classifier, and write their scores side by side."""
        validations = [self._validate(each) for each in self.classifiers]
        write_validations(writer, validations, self.cohort, self.cases, self._protocol)
        return validations

    def train(self, writer: ResultsWriter) -> Validation:
        """Validate the one classifier, then fit it to the whole cohort and store it."""
        (settings,), cohort = self.classifiers, self.cohort
        validation, space, linear = self._validate(settings), fit_space(cohort.cases), None
        if transfer := self._transfers.get(settings):
            fitted = transfer.fit(np.arange(len(cohort.cases)), cohort.labels, len(cohort.classes), settings.seed)
            writer.write(WEIGHTS_FILE, fitted.encode())
        else:
            linear = fit_linear(standardised(space, cohort.cases), cohort.labels, len(cohort.classes))
        if with_density := self.density_model if settings.kind == "coded" else None:
            writer.write_all(
                {f"{DENSITY_MODEL}/{name}": (with_density / name).read_bytes() for name in (MODEL_CARD, NETWORK_FILE)}
            )
        card = ClassifierCard(
            aocones_version=VERSION,
            settings=settings,
            classes=list(cohort.classes),
            subjects=sorted(set(cohort.subjects.tolist())),
            detector_sha256=load_model().card.onnx_sha256,
            space=space,
            linear=linear,
            has_density_model=bool(with_density),
            sharpness=validation.sharpness,
            beats_shuffled=validation.beats_shuffled,
        )
        write_validations(writer, [validation], cohort, self.cases, self._protocol, card)
        writer.write(CARD_FILE, card.model_dump_json().encode())
        return validation

    @property
    def _protocol(self) -> str:
        return (
            f"{self.classifiers[0].folds}-fold cross-validation by subject. The control repeats it on shuffled labels."
        )

    @cached_property
    def _density(self) -> Model | None:
        model = load_model(self.density_model) if self.density_model else None
        if model and model.card.density is None:
            raise InputError(f"{self.density_model} draws no density map; train one with `method='code'`")
        return model

    def _transfer(self, settings: ClassifierSettings) -> Transfer:
        require_extra("diagnose", "this classifier")
        from aocones.training.classifier.coded import Transfer
        from aocones.training.hardware import Hardware

        return Transfer(
            settings.backbone, self.weights, settings.head_steps, settings.tuning_epochs, Hardware(self.device)
        )

    def _validate(self, settings: ClassifierSettings) -> Validation:
        cases, classes = self.cohort.cases, len(self.cohort.classes)
        if transfer := self._transfers.get(settings):
            transfer.load([case.pictures[settings.kind] for case in cases], self.progress)

        def learn(learnt: Array, labels: Array, tested: Array, seed: int) -> Array:
            if transfer:
                return transfer.test(transfer.fit(learnt, labels, classes, seed), tested)
            space = fit_space([cases[index] for index in learnt])
            values = standardised(space, cases)
            return linear_logits(fit_linear(values[learnt], labels, classes), values[tested])

        name = settings.kind if transfer is None else f"{settings.kind}, {settings.backbone}"
        return cross_validate(name, self.cohort, learn, settings, self.progress)
