"""The JSON card of a model folder: how to run the model, and what it was made from."""

from typing import Literal

from pydantic import Field, JsonValue

from aocones.core.strict import Strict

FORMAT_VERSION = 2
CARD_FILE, NETWORK_FILE, WEIGHTS_FILE = "card.json", "model.onnx", "weights.safetensors"
Labels = Literal["manual", "model-labelled", "simulated", "unlabelled"]


class Interval(Strict):
    """Constants of the 95% count interval; see `aocones.detection.interval`."""

    factor: float = Field(gt=0)
    typical_count: float = Field(gt=0)
    clear_score: float = Field(default=0, ge=0, le=1)
    widening: float = Field(default=0, ge=0)
    """The factor grows by this share of itself for each unit by which the mean score is under `clear_score`."""


class Limits(Strict):
    """The constants that are fitted to a network, beside its threshold. The defaults suit the first release."""

    gap_score: float = Field(default=0.5, ge=0, le=1)
    """Only peaks under this can be gaps. A higher limit keeps more gaps empty, but drops dim cones too."""
    certain_doubt: float = Field(default=0.15, gt=0, le=0.5)
    """A probability of being ungradable that noise does not get under."""
    most_unsure: float = Field(default=0.02, ge=0, le=1)
    """A small field is read every way up if more than this share of its marks, or of its area, is in doubt."""
    rod_crowding: float = Field(default=0, ge=0, lt=1)
    """A doubtful mark may be a rod if its neighbours are within this share of the spacing. 0 takes none for a rod."""
    unlike_score: float = Field(default=0, ge=0, le=1)
    """A mark under this must look like the cones beside it. A higher limit drops real cones in a poor split image."""


class Correction(Strict):
    """CoDE's `slope × sum + intercept`, for a crop of `crop_px` pixels whose sum is from `lowest` to `highest`."""

    slope: float
    intercept: float
    crop_px: float = Field(gt=0)
    lowest: float = Field(gt=0)
    highest: float = Field(gt=0)

    def factor(self, cones_per_px: float) -> float:
        """As one factor on the whole map, so that the intercept neither depends on tiling nor fills empty retina."""
        return max(0, self.slope + self.intercept / min(max(cones_per_px * self.crop_px, self.lowest), self.highest))


class DensityReading(Strict):
    """How to read a network whose one output is a density map."""

    sigma_px: float = Field(gt=0)
    """The SD of a cone's Gaussian, in the network's pixels."""
    zoom: float = Field(default=1, ge=1, le=2, multiple_of=0.125)
    points: Literal["transport", "maxima"] = "transport"
    correction: Correction | None = None


class DataSource(Strict):
    """One set of images that a model learnt from, with its credit and terms of use."""

    name: str
    credit: str
    terms: str
    labels: Labels
    images: int
    subjects: list[str] = []


class ModelIdentity(Strict):
    """What results say about the model that counted them."""

    name: str
    method: str
    onnx_sha256: str
    threshold: float
    interval: Interval | None
    density: DensityReading | None


class Card(Strict):
    """All that a model folder says of its model."""

    format_version: int = FORMAT_VERSION
    name: str
    method: str
    aocones_version: str
    onnx_sha256: str
    preprocessing: Literal["local-contrast-17-65"] = "local-contrast-17-65"
    stride: int = Field(gt=0)
    """The network's input sides are multiples of this."""
    reach: int = Field(ge=0)
    """How far away, in pixels, an input can change an output. Measured at export."""
    threshold: float = Field(gt=0, lt=1)
    interval: Interval | None = None
    limits: Limits = Limits()
    density: DensityReading | None = None
    training_data: list[DataSource] = []
    settings: dict[str, JsonValue] = {}
    left_out_subjects: list[str] = []
    """The subjects that set the threshold and the interval, while left out of training."""
    scores: dict[str, float] = {}
    """The model's scores on `left_out_subjects`."""

    @property
    def identity(self) -> ModelIdentity:
        """What a record of results says about the model."""
        return ModelIdentity.model_validate(self, from_attributes=True)
