"""`norm.json`: a study's controls, summed up so that another study can use them.

It holds means and SDs of five or more subjects, and no subject's name, date, file or own figures.
"""

import json
from typing import Annotated, NamedTuple

from pydantic import Field, FiniteFloat

from aocones.core.errors import InputError
from aocones.core.strict import Strict
from aocones.core.types import AnyPath
from aocones.formats.files import as_path
from aocones.formats.layout import NORM
from aocones.mosaic.norms import FEWEST_CONTROLS, LEAST_STEP_MM, STEP_SHARE, STEPS_MM, ControlCurve, Reference

FORMAT_VERSION = 1


class Step(NamedTuple):
    """The controls near one eccentricity, in percent of the histological curve."""

    eccentricity_mm: Annotated[FiniteFloat, Field(ge=0)]
    subjects: Annotated[int, Field(ge=FEWEST_CONTROLS)]
    mean: Annotated[FiniteFloat, Field(ge=0)]
    sd: Annotated[FiniteFloat, Field(ge=0)]


class SavedCurve(Strict):
    """The controls at each eccentricity that has enough of them."""

    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, controls: ControlCurve | None) -> SavedCurve:
        """It has no steps if there are no controls."""
        references = [(place, controls.near(place)) for place in STEPS_MM.tolist()] if controls else []
        enough = [(place, each) for place, each in references if each.subjects >= FEWEST_CONTROLS]
        return cls(steps=tuple(Step(at, each.subjects, round(each.mean, 2), round(each.sd, 2)) for at, each in enough))

    def near(self, eccentricity_mm: float, but_for: str | None = None) -> Reference:
        """Those of the nearest step. It does not know its subjects, so it cannot leave one out."""
        step = min(self.steps, key=lambda each: abs(each.eccentricity_mm - eccentricity_mm), default=None)
        reach = 0.51 * max(STEP_SHARE * eccentricity_mm, LEAST_STEP_MM)
        if step is None or abs(step.eccentricity_mm - eccentricity_mm) > reach:
            return Reference(0)
        return Reference(step.subjects, step.mean, step.sd)


class SavedNorm(Strict):
    """A larger area varies less, so there is a curve for each way of measuring."""

    format_version: int = FORMAT_VERSION
    counted_by: tuple[str, ...]
    """The names of the models that marked the controls' cones, or "existing marks"."""
    samples: SavedCurve
    """Of whole images and windows."""
    bands: SavedCurve
    local: SavedCurve
    """Of the places of density maps."""

    @property
    def subjects(self) -> int:
        """The most that any eccentricity has."""
        return max((step.subjects for each in (self.samples, self.bands, self.local) for step in each.steps), default=0)

    def encode(self) -> bytes:
        """The file's content."""
        return json.dumps(self.model_dump()).encode() + b"\n"


def read_norm(given: AnyPath) -> SavedNorm:
    """From its file, or from the results folder that holds one."""
    if (path := as_path(given)).is_dir() and not (path := path / NORM).exists():
        raise InputError(
            f"{path.parent} holds no {NORM}; that takes {FEWEST_CONTROLS} control subjects at one eccentricity"
        )
    try:
        fields = dict(json.loads(path.read_bytes()))
        if "counted_by" in fields and fields.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{path} is a norm of a newer aocones; upgrade to use it")
        return SavedNorm.model_validate(fields)
    except OSError as error:
        raise InputError(f"cannot read the norm {path}: {error.strerror}") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not the {NORM} of a results folder") from error
