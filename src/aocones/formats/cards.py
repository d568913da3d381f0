"""The versioned JSON card in a model's or a classifier's folder."""

import json
from pathlib import Path

from aocones.core.errors import ModelError
from aocones.core.strict import Strict


def read_card[CardType: Strict](path: Path, form: type[CardType], what: str) -> CardType:
    """Read a card of the class `form`. Raises a `ModelError` about the `what` if it is missing, damaged or too new."""
    try:
        fields = dict(json.loads(path.read_bytes()))
        if fields.get("format_version", 0) > form.model_fields["format_version"].default:
            raise ModelError(f"{path.parent}: the {what} was made by a newer aocones; upgrade to use it")
        return form.model_validate(fields)
    except OSError as error:
        raise ModelError(f"{path.parent} is not a {what} folder: {path.name}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        raise ModelError(f"{path} is damaged: {error}") from error
