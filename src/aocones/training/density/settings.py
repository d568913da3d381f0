"""The settings and presets of the two papers' methods."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from aocones.core.strict import Strict
from aocones.training.density import vgg, xception

CODE_INPUT_PX = 256


class DensitySettings(Strict):
    """Departures from both papers, which let a short training on small patches count well. By default all are off."""

    ADDED: ClassVar[tuple[str, ...]] = "copies", "repeat_edges", "muon", "settles_at"
    """The settings that the first release lacked."""

    copies: int = Field(default=0, ge=0, le=20)
    """How many copies of each marked image to learn from too, at other sizes and with noise."""
    repeat_edges: bool = False
    """Whether convolutions pad with the outer pixels, and not with zeros."""
    muon: bool = False
    """Whether Muon optimises the kernels that count."""
    settles_at: float = Field(default=1, ge=0, le=1)
    """The share of the counting stage after which batch normalisation keeps its statistics."""


class MtsslSettings(DensitySettings):
    """The settings of MTSSL and its variants. The defaults are the paper's."""

    ADDED = (*DensitySettings.ADDED, "pretext_ratio", "count_weight", "relative_error")

    width: float = Field(default=1, ge=1 / 32, le=2)
    batch_norm: bool = True
    patch_px: int = Field(default=150, ge=32, le=512)
    mask_px: int = Field(default=64, ge=8, multiple_of=vgg.STRIDE)
    sigma_px: float = Field(default=2, ge=0.5, le=10)
    batch: int = Field(default=128, ge=2)
    steps: int | None = Field(default=None, ge=2)
    """The length of the stage that counts, in place of the paper's epochs."""
    rate_factor: float = Field(default=1, gt=0)
    decay: bool = False
    inpainting_weight: float = Field(default=0.5, ge=0)
    ranking_weight: float = Field(default=0.5, ge=0)
    dice_weight: float = Field(default=0.4, ge=0)
    adversarial_weight: float = Field(default=0.2, ge=0)
    ablation: Literal["M1", "M2", "M3", "M4", "M5"] | None = None
    label_share: float = Field(default=1, gt=0, le=1)
    points: Literal["transport", "maxima"] = "transport"
    seed: int = Field(default=0, ge=0)
    pretext_ratio: float = Field(default=0.5, gt=0)
    """With `steps`, how many times as long a stage before it is."""
    count_weight: float = Field(default=6, ge=0)
    relative_error: bool = False

    @model_validator(mode="after")
    def _mask_fits(self) -> Self:
        if self.mask_px >= self.patch_px:
            raise ValueError("mask_px must be less than patch_px")
        return self


class CodeSettings(DensitySettings):
    """The settings of CoDE's training. The defaults are the paper's, where it gives them."""

    ADDED = (*DensitySettings.ADDED, "leave_out", "count_weight", "dice_weight")

    width: float = Field(default=1, ge=1 / 8, le=2)
    patch_px: int = Field(default=CODE_INPUT_PX, ge=32, le=512, multiple_of=xception.STRIDE)
    sigma_px: float = Field(default=1, ge=0.5, le=10)
    batch: int = Field(default=8, ge=2)
    steps: int | None = Field(default=None, ge=2)
    learning_rate: float = Field(default=1e-3, gt=0)
    decay: bool = False
    points: Literal["transport", "maxima"] = "transport"
    seed: int = Field(default=0, ge=0)
    leave_out: bool = True
    """Whether some subjects are kept from training, to choose the epoch and score the model."""
    count_weight: float = Field(default=0, ge=0)
    dice_weight: float = Field(default=0, ge=0)


_NARROW = MtsslSettings(
    width=1 / 8,
    patch_px=64,
    mask_px=24,
    batch=5,
    steps=1500,
    rate_factor=3,
    decay=True,
    inpainting_weight=0.1,
    ranking_weight=0.1,
    dice_weight=0.8,
    count_weight=12,
    relative_error=True,
    copies=2,
    repeat_edges=True,
    muon=True,
    settles_at=0.4,
)
_BY_METHOD: dict[str, dict[str, float]] = {
    # The stages are in the paper's proportions. The rest is the best of the search in benchmarks/mtssl.py.
    "supervised": {"rate_factor": 6},
    "stssl-ip": {"pretext_ratio": 3, "rate_factor": 6},
    "stssl-l2r": {"pretext_ratio": 2, "rate_factor": 6},
    "mtssp": {"pretext_ratio": 3},
    "mtssl": {"steps": 3000, "rate_factor": 6},
}
MTSSL_PRESETS = {
    method: {
        "smoke": _NARROW.model_copy(update={"steps": 250, "copies": 0}),
        "cpu": _NARROW.model_copy(update=changes),
        "paper": MtsslSettings(),
    }
    for method, changes in _BY_METHOD.items()
}
CODE_PRESETS = {
    "smoke": CodeSettings(width=1 / 4, patch_px=64, sigma_px=2, steps=300, learning_rate=4e-3, decay=True),
    "cpu": CodeSettings(
        width=1 / 2,
        patch_px=128,
        sigma_px=3,
        batch=3,
        steps=3500,
        learning_rate=2e-3,
        decay=True,
        leave_out=False,
        count_weight=12,
        dice_weight=0.8,
        copies=2,
        repeat_edges=True,
        muon=True,
        settles_at=0.4,
    ),
    "paper": CodeSettings(),
}
