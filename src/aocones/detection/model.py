"""Opening a model folder."""

import os
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from aocones.core.choices import Device
from aocones.core.errors import ModelError
from aocones.core.types import AnyPath, Array
from aocones.core.version import VERSION
from aocones.detection.card import CARD_FILE, NETWORK_FILE, Card
from aocones.detection.prepare import CHANNELS
from aocones.detection.runtime import Network
from aocones.formats.cards import read_card
from aocones.formats.files import as_path, sha256

BUNDLED = Path(__file__).parent / "bundled"


@dataclass(frozen=True)
class Model:
    """A model that counts cones, as `load_model` returns it. `detect` and the studies take it as their `model`.

    Attributes:
        card: Its name, method, threshold and training data, and its scores on the subjects that were left out.
        network: Its network, ready to run. The Delaunay baseline has none.
        folder: The folder that it was loaded from, if any.
        device: Where it runs in this process, and with it any pass of the bundled model that it needs.
        worker_device: Where it runs in a worker, if that differs.
    """

    card: Card
    network: Network | None
    folder: Path | None = None
    device: Device = "cpu"
    worker_device: Device | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Another process is sent the folder, and loads it once."""
        name = "delaunay" if self.network is None else None if self.folder == BUNDLED else self.folder
        return _load_again, (name, self.worker_device or self.device, self.card.model_dump_json())

    @property
    def grades(self) -> bool:
        """Whether it can say for itself where an image is gradable."""
        return self.network is not None and self.card.density is None

    @property
    def bundled(self) -> Model:
        """The bundled model, to run wherever this one does."""
        return replace(load_model(device=self.device), worker_device=self.worker_device)

    def with_limits(self, **changes: float) -> Model:
        """The same network, with these of its card's limits changed."""
        return replace(self, card=self.card.model_copy(update={"limits": self.card.limits.model_copy(update=changes)}))

    def run(self, channels: Array) -> list[Array]:
        """The network's output planes for one input from `prepare`. Raises an `AOConesError` if the GPU fails."""
        assert self.network is not None
        return self.network(channels)

    def release_memory(self) -> None:
        """Give back the memory that the network has kept from its largest input. The model stays usable."""
        if self.network is not None:
            self.network.release(np.zeros((CHANNELS, self.card.stride, self.card.stride), np.float32))


def as_model(model: Model | AnyPath | None) -> Model:
    """Load the model that a caller named, unless it is loaded already. None is the bundled one."""
    return model if isinstance(model, Model) else load_model(model)


def model_folder(name: AnyPath) -> Path:
    """The folder of the model `name`. `default` is the bundled model, unless a model folder here has that name."""
    return BUNDLED if _names_built_in(name, "default") else as_path(name)


def load_model(folder: AnyPath | None = None, *, device: Device = "cpu") -> Model:
    """Load a model once, for many calls of `detect`.

    Args:
        folder: A folder that training wrote, or "delaunay" for the classical baseline. The default is the bundled one.
        device: Where the model runs. "cuda" needs onnxruntime-gpu.

    Returns:
        The model.

    Raises:
        AOConesError: If the folder is missing, damaged or from a newer aocones, or the device cannot be used.
    """
    if folder is not None and _names_built_in(folder, "delaunay"):
        unused = {"onnx_sha256": "", "stride": 1, "reach": 0, "threshold": 0.5}
        card = {"name": "delaunay", "method": "delaunay", "aocones_version": VERSION, **unused}
        # The bundled model grades for it, so a missing GPU is an error now and not at the first image.
        return Model(Card.model_validate(card), None, device=_bundled(device).device)
    return _bundled(device) if folder is None else _load(model_folder(folder), device)


def load_model_for_run(model: Model | AnyPath | None, device: Device, on_cluster: bool) -> Model:
    """As `as_model`, on `device`. On a cluster only the workers use that, so this machine needs no GPU."""
    if isinstance(model, Model):
        if device in ("cpu", model.device):
            return model
        model = model.folder or "delaunay"
    return replace(load_model(model), worker_device=device) if on_cluster else load_model(model, device=device)


def _names_built_in(name: AnyPath, built_in: str) -> bool:
    return os.fspath(name) == built_in and not (as_path(name) / CARD_FILE).exists()


@cache
def _bundled(device: Device) -> Model:
    return _load(BUNDLED, device)


@lru_cache(4)
def _load_again(folder: str | Path | None, device: Device, card: str) -> Model:
    model = load_model(folder, device=device)
    if model.card.model_dump_json() != card:
        raise ModelError(f"a worker has another {model.card.name} model; install the same aocones on every machine")
    return model


def _load(folder: Path, device: Device) -> Model:
    card = read_card(folder / CARD_FILE, Card, "model")
    try:
        onnx = (folder / NETWORK_FILE).read_bytes()
    except OSError as error:
        raise ModelError(f"{folder} is not a model folder: {NETWORK_FILE}: {error.strerror}") from error
    if sha256(onnx) != card.onnx_sha256:
        raise ModelError(f"{folder / NETWORK_FILE} is damaged: it is not the file that its card describes")
    return Model(card, Network(onnx, device), folder.absolute(), device)
