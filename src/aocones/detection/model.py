"""Opening a model folder."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from aocones.core.errors import ModelError
from aocones.detection.card import CARD_FILE, FORMAT_VERSION, NETWORK_FILE, Card
from aocones.detection.runtime import Network

BUNDLED = Path(__file__).parent / "bundled"


@dataclass(frozen=True)
class Model:
    card: Card
    network: Network


def load_model(folder: str | os.PathLike[str] | None = None) -> Model:
    """The model in `folder`, or the bundled one."""
    return _bundled() if folder is None else _load(Path(folder))


@cache
def _bundled() -> Model:
    return _load(BUNDLED)


def _load(folder: Path) -> Model:
    try:
        fields = dict(json.loads((folder / CARD_FILE).read_bytes()))
        if fields.get("format_version", 0) > FORMAT_VERSION:
            raise ModelError(f"{folder}: the model was made by a newer aocones; upgrade to use it")
        card = Card.model_validate(fields)
        onnx = (folder / NETWORK_FILE).read_bytes()
    except OSError as error:
        raise ModelError(f"{folder} is not a model folder: {error.filename}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        raise ModelError(f"{folder / CARD_FILE} is damaged: {error}") from error
    if hashlib.sha256(onnx).hexdigest() != card.onnx_sha256:
        raise ModelError(f"{folder / NETWORK_FILE} is damaged: it is not the file that its card describes")
    return Model(card, Network(onnx))
