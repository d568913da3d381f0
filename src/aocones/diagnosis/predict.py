"""Using a stored classifier: on new images, or on a new cohort to score it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from aocones.core.errors import InputError
from aocones.core.extras import require_extra
from aocones.core.types import Array, Progress, no_progress
from aocones.detection.model import load_model
from aocones.diagnosis.card import CARD_FILE, DENSITY_MODEL, RESEARCH_ONLY, WEIGHTS_FILE, ClassifierCard
from aocones.diagnosis.cases import NEEDS, Case, read_cases
from aocones.diagnosis.cohort import Cohort, read_labels
from aocones.diagnosis.linear import explain, linear_logits, standardised, why_unfamiliar
from aocones.diagnosis.outputs import write_validations
from aocones.diagnosis.validate import Validation, summarise
from aocones.formats.cards import read_card
from aocones.formats.tables.writing import Row, encode_table
from aocones.manifest.entry import Entry
from aocones.manifest.scaling import Scaling
from aocones.results.writer import ResultsWriter

CANNOT_TELL = "cannot tell"
PREDICTIONS, EYES = "predictions.csv", "eyes.csv"
_SURE_ENOUGH = 0.6
_SHUFFLES = 20


@dataclass(frozen=True)
class Answer:
    """What a classifier makes of an image or of an eye."""

    prediction: str
    """One of its classes, or `CANNOT_TELL`."""
    probabilities: Mapping[str, float | None]
    """Each class's probability, by its name."""
    reason: str
    """Why it cannot tell, or what weighed most."""


@dataclass(frozen=True)
class Prediction:
    """An answer, and the images that it is about."""

    cases: Sequence[Case]
    answer: Answer
    images_used: int | None = None
    """How many of an eye's images could be classified. None for a single image."""

    @property
    def who(self) -> dict[str, str]:
        """The subject, eye, visit and date, as far as the manifest gives them."""
        return self.cases[0].entry.who

    def row(self) -> Row:
        """Its row of `predictions.csv` or `eyes.csv`."""
        first, answer = self.cases[0], self.answer
        row: Row = {"image": first.entry.label, **self.who, "status": "error" if first.failed else "ok"}
        if self.images_used is not None:
            row = {**self.who, "images": len(self.cases), "images_used": self.images_used}
        chances = {f"probability_{name}": chance for name, chance in answer.probabilities.items()}
        return row | {"prediction": answer.prediction, **chances, "reason": answer.reason, "use": RESEARCH_ONLY}


class Classifier:
    """A classifier's folder, opened."""

    def __init__(self, folder: Path, scaling: Scaling, progress: Progress = no_progress) -> None:
        self.card = read_card(folder / CARD_FILE, ClassifierCard, "classifier")
        self._folder, self._scaling, self._progress = folder, scaling, progress
        self._density = load_model(folder / DENSITY_MODEL) if self.card.has_density_model else None
        if self.card.linear is None:
            require_extra("diagnose", "this classifier")

    @property
    def detector_changed(self) -> bool:
        """Whether the bundled detector differs from the one whose cones it learnt from."""
        return self.card.detector_sha256 != load_model().card.onnx_sha256

    def predict(self, entries: Sequence[Entry], writer: ResultsWriter) -> tuple[list[Prediction], list[Prediction]]:
        """Writes and returns a prediction for each image, and one for each eye."""
        cases, card = self._read(entries), self.card
        reasons = [case.problem or odd for case, odd in zip(cases, why_unfamiliar(card.space, cases), strict=True)]
        usable = [case for case, reason in zip(cases, reasons, strict=True) if not reason]
        logits = dict(zip(usable, self._logits(usable), strict=True))
        images = []
        eyes = defaultdict(list)
        for case, reason in zip(cases, reasons, strict=True):
            answer = self._answer(logits.get(case), "image", reason)
            if card.linear and answer.prediction != CANNOT_TELL:
                features = standardised(card.space, [case])[0]
                answer = replace(answer, reason=explain(card.space, card.linear, features, int(logits[case].argmax())))
            images.append(Prediction([case], answer))
            eyes[case.eye].append(case)
        pooled = [
            self._pool(own, [logits[case] for case in own if case in logits]) for own in eyes.values() if own[0].subject
        ]
        writer.write(PREDICTIONS, encode_table([each.row() for each in images]))
        writer.write_or_drop(EYES, encode_table([each.row() for each in pooled]) if pooled else None)
        return images, pooled

    def evaluate(self, entries: Sequence[Entry], label: str | None, writer: ResultsWriter) -> Validation:
        """Score it on labelled subjects that it has not seen, and write the tables and the report."""
        card, spelled = self.card, {name.casefold(): name for name in self.card.classes}
        labels = [spelled.get(name.casefold(), name) for name in read_labels(entries, label)]
        if unknown := set(labels) - set(card.classes):
            raise InputError(f"the classifier knows {', '.join(card.classes)}, and not {min(unknown)!r}")
        if seen := {entry.person for entry in entries} & set(card.subjects):
            raise InputError(f"the classifier was trained on the subject {min(seen)!r}; score it only on new subjects")
        cases = self._read(entries)
        cohort, rng = Cohort.of(cases, labels, card.classes), np.random.default_rng(0)
        for case in cohort.cases:
            if lacking := NEEDS.keys() & set(card.space.names) - case.features.keys():
                raise InputError(f"{case.entry.image}: the classifier needs {NEEDS[min(lacking)]}")
        logits = self._logits(cohort.cases)
        shuffled = [(cohort.shuffled_labels(rng), logits) for _ in range(_SHUFFLES)]
        validation = summarise(card.settings.kind, cohort, [(cohort.labels, logits)], shuffled)
        protocol = "A stored classifier on new subjects. The control scores its answers against shuffled labels."
        write_validations(writer, [validation], cohort, cases, protocol, card)
        return validation

    def _read(self, entries: Sequence[Entry]) -> list[Case]:
        settings = self.card.settings
        return read_cases(entries, self._scaling, [settings.kind], settings.input_px, self._density, self._progress)

    def _logits(self, cases: Sequence[Case]) -> Array:
        card = self.card
        if card.linear:
            return linear_logits(card.linear, standardised(card.space, cases))
        from aocones.training.classifier.network import ImageClassifier

        network = ImageClassifier.decode(card.settings.backbone, len(card.classes), self._folder / WEIGHTS_FILE)
        return network.classify([case.pictures[card.settings.kind] for case in cases])

    def _pool(self, cases: Sequence[Case], logits: Sequence[Array]) -> Prediction:
        # The crops that can still be read in a diseased eye are its healthiest.
        enough = 2 * len(logits) > len(cases)
        answer = self._answer(
            np.mean(logits, axis=0) if enough else None, "eye", "half or more of its images cannot be used"
        )
        return Prediction(cases, answer, len(logits))

    def _answer(self, logits: Array | None, level: str, reason_if_none: str) -> Answer:
        card, chances = self.card, [None] * len(self.card.classes)
        prediction, reason = CANNOT_TELL, reason_if_none
        if logits is not None and not card.beats_shuffled:
            reason = "in validation this classifier did no better than on shuffled labels"
        elif logits is not None:
            chances = (found := softmax(logits * card.sharpness.get(level, card.sharpness["image"]))).tolist()
            sure = found.max() >= _SURE_ENOUGH
            prediction, reason = (
                (card.classes[found.argmax()], "") if sure else (CANNOT_TELL, "no class is likely enough")
            )
        return Answer(prediction, dict(zip(card.classes, chances, strict=True)), reason)
