"""Everything that is worked out from the two images of a pair. It writes nothing, so it can run anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aocones.core.errors import InputError, PairError, naming_pair
from aocones.core.scale import Scale, agreed_scale
from aocones.core.types import Progress, Spread
from aocones.detection.detect import conclude
from aocones.detection.pairing.joint import Joint, join
from aocones.detection.sources import Reading
from aocones.manifest.entry import Entry
from aocones.results.pairs import on_other_image
from aocones.results.records import Failure, Pairing
from aocones.results.settings import MapSettings
from aocones.study.analyse import Analysis, Counted, read_entry, with_diameters
from aocones.study.settings import CountSettings


@dataclass(frozen=True)
class PairedImage:
    """One image of a pair. It has no `stem` if it is to have no row and no files."""

    entry: Entry
    stem: str | None


def analyse_pair(
    images: Sequence[PairedImage],
    is_stated: bool,
    settings: CountSettings,
    mapping: MapSettings | None,
    progress: Progress,
    spread: Spread,
) -> list[Analysis | Failure]:
    """An outcome for each image that has a stem.

    If the two turn out to be no pair, that is an error where the manifest has stated it. Where only their names
    suggested it, each is counted alone.
    """
    assert settings.model is not None
    model, read = settings.model, list[tuple[Reading, Scale | None] | InputError]()
    for image in images:
        try:
            read.append(read_entry(image.entry, settings, model, progress, spread))
        except InputError as error:
            read.append(error)
    try:
        with naming_pair(*(each.entry.image for each in images)):
            _require_one_recording(*(each.entry for each in images))
            readings, scale = _at_one_scale(read)
            joint = join(readings[0], readings[1], model.card.threshold)
    except PairError as error:
        refusal = str(error)
    else:
        return [*_analyses(images, readings, joint, scale, settings, mapping)]

    outcomes: list[Analysis | Failure] = []
    for image, own in zip(images, read, strict=True):
        if image.stem is not None and (is_stated or isinstance(own, InputError)):
            outcomes.append(Failure.of(image.entry, str(own) if isinstance(own, InputError) else refusal))
        elif image.stem is not None and not isinstance(own, InputError):
            reading, scale = own
            found = with_diameters(conclude(reading, model), reading.image)
            counted = Counted(image.entry, image.stem, found, reading.image, scale, model)
            outcomes.append(counted.analysis(*counted.measure(mapping), why_unpaired=refusal))
    return outcomes


def _require_one_recording(first: Entry, second: Entry) -> None:
    for name, own in first.who.items():
        if own and (other := second.who.get(name)) and own.casefold() != other.casefold():
            raise PairError(f"the manifest gives them as {name} {own} and {name} {other}")


def _at_one_scale(read: Sequence[tuple[Reading, Scale | None] | InputError]) -> tuple[list[Reading], Scale | None]:
    opened = []
    for each in read:
        if isinstance(each, InputError):
            raise PairError(str(each)) from each
        opened.append(each)
    try:
        scale = agreed_scale(*(scale for _, scale in opened))
    except InputError as error:
        raise PairError(str(error)) from error
    um_per_px = scale.um_per_px if scale else None
    return [replace(reading, image=reading.image.with_scale(um_per_px)) for reading, _ in opened], scale


def _analyses(
    images: Sequence[PairedImage],
    readings: Sequence[Reading],
    joint: Joint,
    scale: Scale | None,
    settings: CountSettings,
    mapping: MapSettings | None,
) -> list[Analysis]:
    """The figures are measured once, so that both rows hold the same."""
    assert settings.model is not None
    model, lead, other = settings.model, joint.lead, 1 - joint.lead
    found, back = conclude(joint.reading, model), (-joint.shift[0], -joint.shift[1])
    moved = replace(on_other_image(found, joint.shift), pixels=readings[other].image.overview())
    counted = {
        at: Counted(images[at].entry, images[at].stem or "", own, readings[at].image, scale, model)
        for at, own in ((lead, found), (other, moved))
    }
    listed = [at for at, image in enumerate(images) if image.stem is not None]
    first = lead if lead in listed else other
    measured, analyses = counted[first].measure(mapping), []
    for at in listed:
        partner, peaks = images[1 - at], readings[at].peaks
        pairing = Pairing(
            label=partner.entry.label,
            stem=partner.stem,
            is_lead=at == first,
            is_split=at == joint.split,
            shift=joint.shift if at == lead else back,
            count_alone=int(np.count_nonzero(peaks.scores > model.card.threshold)),
        )
        analyses.append(counted[at].analysis(*measured, pairing=pairing))
    return analyses
