"""The presets of the first release, where today's differ. A run that began with one goes on with it."""

from pydantic import BaseModel

from aocones.training.density.settings import MTSSL_PRESETS, CodeSettings, MtsslSettings

_NARROW = MtsslSettings(width=1 / 8, batch_norm=False, batch=2, steps=2000, rate_factor=2, decay=True)
_MTSSL = {
    "smoke": _NARROW.model_copy(update={"patch_px": 64, "mask_px": 24, "batch": 4, "steps": 400}),
    "cpu": _NARROW,
}
FIRST_PRESETS: dict[tuple[str, str], BaseModel] = {
    ("code", "cpu"): CodeSettings(width=1 / 2, patch_px=96, steps=6000, learning_rate=2e-3, decay=True),
    **{(method, preset): settings for method in MTSSL_PRESETS for preset, settings in _MTSSL.items()},
}
"""By method and preset."""
