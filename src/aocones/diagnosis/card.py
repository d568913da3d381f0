"""A classifier's folder: its settings and its JSON card."""

from typing import Literal

from pydantic import Field

from aocones.core.strict import Strict

FORMAT_VERSION = 1
CARD_FILE, WEIGHTS_FILE, DENSITY_MODEL = "classifier.json", "classifier.safetensors", "density-model"
RESEARCH_ONLY = "For research use only; not a diagnosis"
Kind = Literal["features", "coded", "raw"]


class ClassifierSettings(Strict):
    """Which classifier to train, and how to validate it."""

    kind: Kind = "features"
    backbone: str = "mobilenet"
    input_px: int = Field(default=256, ge=96)
    head_steps: int = Field(default=150, ge=1)
    tuning_epochs: float = Field(default=0, ge=0)
    """How long the whole network is tuned, after the head."""
    folds: int = Field(default=5, ge=2)
    trials: int = Field(default=1, ge=1)
    seed: int = 0


PRESETS = {
    "smoke": ClassifierSettings(input_px=96, head_steps=30, folds=2),
    "cpu": ClassifierSettings(),
    "paper": ClassifierSettings(head_steps=300, tuning_epochs=30, trials=20),
}


class Linear(Strict):
    """A multinomial logistic regression on standardised features."""

    weights: list[list[float]]
    """A row per class."""
    intercepts: list[float]


class Space(Strict):
    """The training images' features, which standardise a new image's and show whether it is like any of them."""

    names: list[str]
    centres: list[float]
    spreads: list[float]
    known: list[list[float]]
    furthest: float


class ClassifierCard(Strict):
    """All that a classifier's folder says of it, apart from a network's weights."""

    format_version: int = FORMAT_VERSION
    aocones_version: str
    use: str = RESEARCH_ONLY
    settings: ClassifierSettings
    classes: list[str]
    subjects: list[str]
    detector_sha256: str
    space: Space
    linear: Linear | None
    has_density_model: bool
    sharpness: dict[str, float]
    """Per level, image or eye, the factor on logits that calibrates them."""
    beats_shuffled: bool
