"""A methods paragraph that says only what a run did."""

from collections import defaultdict
from collections.abc import Sequence

from aocones.core.detection import Status
from aocones.core.text import span_of
from aocones.detection.card import ModelIdentity
from aocones.mosaic.maps import NEAREST_CELLS
from aocones.mosaic.norms import CREDIT
from aocones.publish.cohort.text import describe_cohort, describe_saved_norm
from aocones.publish.current import ImageResult
from aocones.publish.findings import Finding
from aocones.publish.report.wording import counted, size_of
from aocones.publish.study import Study
from aocones.results.marks import BY_HAND
from aocones.results.measurements.figures import NOMINAL
from aocones.results.settings import MapSettings


def describe_methods(study: Study) -> str:
    """The paragraph, for the report. A confocal and split pair is one place in all its numbers."""
    places = [each for each in study.summary if each.is_whole_image and not each.is_duplicate]
    if not (images := [each.image for each in places if each.image]):
        return "No image could be counted."
    sentences = [_detection(places), _scale(images), *_areas(images), *_traits(images)]
    sentences.append(
        "Spacing and regularity are of bound Voronoi cells, as defined by Cooper et al. (2016); a cell that reached "
        "padding or ungradable retina was not bound."
    )
    if any(image.record.count_interval for image in images):
        sentences.append(
            "The 95% intervals are for a grader's count, calibrated on subjects left out of training; those of density "
            "span both cases."
        )
    sentences += _corrections(images)
    if study.run.sampling:
        sentences += _maps(study, study.run.sampling)
    if study.comparisons:
        from aocones.publish.changes.text import describe_comparisons
        from aocones.publish.eyes.text import describe_eyes

        sentences += [describe_comparisons(study.comparisons), describe_eyes(study.eyes)]
    return " ".join(filter(None, [*sentences, *_norms(study), *describe_cohort(study.cohort)]))


def _detection(places: Sequence[Finding]) -> str:
    """A corrected image keeps the marks of the model that it was corrected from, so there may be several."""
    ways = defaultdict(list)
    for place in places:
        if image := place.image:
            ways[f"with aocones {image.origin.aocones_version}, {_how(image.origin.model)}"].append(place)
    most_first = sorted(ways.items(), key=lambda way: -len(way[1]))
    parts = [f"in {size_of(own, 'adaptive-optics image')} {way}" for way, own in most_first]
    return f"Cones were counted {'; and '.join(parts)}."


def _how(model: ModelIdentity | None) -> str:
    if model is None:
        return "from existing marks, with no detection"
    if model.method == "delaunay":
        return "as local maxima thinned by Delaunay triangulation"
    about = f"model {model.name}, SHA-256 {model.onnx_sha256[:12]}"
    if model.density:
        return f"as the sum of a density map from a convolutional network ({about})"
    return f"by a convolutional network ({about}, threshold {model.threshold})"


def _scale(images: Sequence[ImageResult]) -> str:
    if not (scales := [each.record.scale.um_per_px for each in images if each.record.scale]):
        return "No scale was given."
    unknown = f", and unknown for {len(images) - len(scales):,}" if len(scales) < len(images) else ""
    return f"The scale was {span_of(scales, '.3g')} µm per pixel{unknown}."


def _areas(images: Sequence[ImageResult]) -> list[str]:
    detected, sentences = [each.record for each in images if each.origin.model], []
    if detected:
        sentences.append(
            "Padding was left out of the area, as was retina where cones could not have been seen (blur, shadow, or "
            "cones too fine to resolve); retina that had lost its cones was kept."
        )
    if len(detected) < len(images):
        sentences.append(
            "With existing marks, the area left out padding and, as ungradable, wide unmarked parts that reached the "
            "edge of the imaged retina; gaps among the marks were kept."
        )
    sentences.append(
        "Density is the count over this gradable area. Cones in ungradable retina may be hidden or lost, so unless a "
        "grader said which, density is also given as if they were lost."
    )
    if len(detected) > 1:
        usable = sum(record.status == Status.OK for record in detected)
        sentences.append(f"{usable:,} of {len(detected):,} passed the automatic quality check.")
    return sentences


def _traits(images: Sequence[ImageResult]) -> list[str]:
    sentences = []
    if pairs := sum(bool(each.record.pairing) for each in images):
        sentences.append(
            f"Confocal and split-detector images of the same pixels were read together and taken as one place "
            f"({counted(pairs, 'pair')}). Where both were gradable, a cone was classed as dark if it had no "
            "spot of its own in the confocal image."
        )
    if any(each.measurements.whole.diameters for each in images):
        sentences.append(
            "Inner-segment diameter was that of the blurred domes that best matched the cones' mean split-detector "
            "profile, scaled for each cone by its own edge."
        )
    return sentences


def _corrections(images: Sequence[ImageResult]) -> list[str]:
    names, sentences = [each.correction.grader for each in images if each.correction], []
    kind = "places" if any(each.record.pairing for each in images) else "images"
    if by_hand := names.count(BY_HAND):
        sentences.append(f"The points of {by_hand:,} of the {kind} were then edited by hand.")
    if graders := [name.casefold() for name in names if name != BY_HAND]:
        who = "A grader" if len(set(graders)) == 1 else f"One of {len(set(graders))} graders"
        sentences.append(f"{who} reviewed {len(graders):,} of the {kind}, whose figures are from the corrected marks.")
    if settled := sum(bool(each.correction and each.correction.adjudicated_between) for each in images):
        sentences.append(f"In {settled:,} of them, an adjudicator settled the differences between two graders.")
    return sentences


def _maps(study: Study, settings: MapSettings) -> list[str]:
    maps = [each.map for each in study.summary if each.map and not each.is_duplicate]
    sentences = [f"Local density was that of the {NEAREST_CELLS} nearest bound cells."]
    if withheld := sum(each.peak is None for each in maps):
        sentences.append(
            f"Peak density was given only where a foveal centre was clearly resolved, which left out {withheld:,} of "
            f"{len(maps):,}."
        )
    if sources := sorted({each.fovea.source for each in maps if each.fovea}):
        phrases = {"given": "given", NOMINAL: "taken from the tiles' nominal positions", "grader": "placed by a grader"}
        named = (phrases.get(source, f"taken as the {source}") for source in sources)
        sentences.append(f"The foveal centre was {' or '.join(named)}.")
    if study.profile:
        sentences.append("Profiles are counts over the gradable area of 45° wedges on the four meridians.")
    if any(window.centre for each in maps for window in each.windows):
        places = ", ".join(str(each).replace("um", "µm") for each in settings.eccentricities)
        sentences.append(
            f"Square windows {settings.window_um:g} µm wide were placed at {places}. A window was moved only off "
            "padding or retina that a grader had called hidden, by at most 10% of its eccentricity and 22.5° of "
            "bearing, and never away from a possible lesion"
            + (", unless a grader moved it." if any(each.correction for each in study.images) else ".")
        )
    return sentences


def _norms(study: Study) -> list[str]:
    findings, sentences = [*study.summary, *study.profile], []
    if any(each.norm.percent for each in findings):
        sentences.append(f"Density was expressed as a percentage of a curve fitted to the histology of {CREDIT}.")
    has_z_scores = any(each.norm.z_score for each in findings) or any(each.share_below for each in study.z_maps)
    if has_z_scores and study.run.norm:
        sentences.append(describe_saved_norm(study.run.norm))
    elif has_z_scores:
        groups = sorted({each.columns["group"] for each in study.summary if each.is_control(study.run.controls)})
        sentences.append(
            "Z-scores set that percentage against the study's other subjects in the group "
            f"{', '.join(groups)} who were measured within 20% of the same eccentricity."
        )
    return sentences
