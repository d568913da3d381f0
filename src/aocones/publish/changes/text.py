"""Comparisons of visits in words: a row's message, and the sentences of the methods."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aocones.core.neighbours import nearest_to, quick_tree
from aocones.core.points import inside
from aocones.core.text import some_of, span_of
from aocones.core.types import Array
from aocones.publish.changes.comparisons import ChangeFigures, Comparisons
from aocones.results.measurements.figures import GIVEN
from aocones.visits.balance import OWN_LIMIT, Verdict
from aocones.visits.change import Change, Patch
from aocones.visits.new_retina import NOTABLE_SHARE
from aocones.visits.patches import LARGE_PATCH
from aocones.visits.repeatability import Repeatability
from aocones.visits.zones import Zone

_NOTABLE_DARKENING = 0.05
"""A judgement: a vessel's shadow or a change of focus can move the dark share by less."""
_WORTH_SAYING = 0.01
"""Of the overlap. Less would be written as 0%."""


def describe_change(change: Change) -> str:
    """The patches that were lost, why the verdict is `cannot_tell`, and what was left out."""
    parts = [change.doubt]
    if change.lost_patches:
        patches = f"{(count := len(change.lost_patches)):,} patch{'es' * (count > 1)}"
        parts.append(f"cones were lost in {patches} of the first image: {_places(change.lost_patches)}")
        if change.scattered_loss_percent:
            parts.append(f"a further {change.scattered_loss_percent:.1f}% were lost singly or a few together")
    parts.append(change.why_no_lost_area)
    if (returned := change.returned_in_patches) >= LARGE_PATCH:
        parts.append(f"{returned:,} cones that this image hides show again at a later visit")
    if (fractions := change.dark_fractions) and abs(fractions[1] - fractions[0]) >= _NOTABLE_DARKENING:
        parts.append("of the cones that remain, {:.0%} were dark before and {:.0%} are now".format(*fractions))
    if change.no_longer_classed > _NOTABLE_DARKENING * len(change.seen_at_both):
        parts.append(f"{change.no_longer_classed:,} cones that reflected light before can no longer be classed")
    if dark := change.after.dark_left_out:
        parts.append(f"the first visit has no split image, so {dark:,} dark cones that remain may count as lost")
    if large := [patch for patch in change.unsettled_patches if patch.cones >= LARGE_PATCH]:
        # A grader has to find them in the later image.
        later = change.registration.warp.forward(_on_unsettled(change, large)).tolist()
        moved = [replace(patch, x=x, y=y) for patch, (x, y) in zip(large, later, strict=True)]
        parts.append(f"unsettled cones, by their place in the later image: {_places(moved)}")
    if (unsettled := change.fraction(Zone.UNSETTLED)) >= _WORTH_SAYING and change.verdict != Verdict.CANNOT_TELL:
        parts.append(f"the cones in {unsettled:.0%} of the overlap may be hidden or lost")
    if (left_out := change.fraction(Zone.NOT_COMPARED)) >= _WORTH_SAYING:
        parts.append(f"{left_out:.0%} of the overlap was not compared")
    if change.before.pixels is None or change.after.pixels is None:
        parts.append("an image is missing or has changed, so blur was told from loss by the marks alone")
    return "; ".join(filter(None, parts))


def _on_unsettled(change: Change, patches: Sequence[Patch]) -> Array:
    """For each patch, the unsettled place nearest to its centre. The centre of a ring is not on it."""
    centres, zones = np.array([(patch.x, patch.y) for patch in patches]), change.zones
    places = zones.centres[zones.are(Zone.UNSETTLED).ravel()]
    return np.asarray(places[nearest_to(quick_tree(places), centres)[1]]) if len(places) else centres


def _places(patches: Sequence[Patch]) -> str:
    return some_of([f"{patch.cones:,} at ({patch.x:.0f}, {patch.y:.0f})" for patch in patches])


def describe_comparisons(comparisons: Comparisons) -> str:
    """The sentences of the methods paragraph, with the limits that were really used."""
    pairs, repeatability = comparisons.pairs, comparisons.repeatability
    measured = [each.figures for each in pairs if each.figures]
    sentences = []
    if measured:
        not_compared = span_of([100 * each.not_compared_fraction for each in measured], ".0f")
        unsettled = span_of([100 * each.unsettled_fraction for each in measured], ".0f")
        sentences += [
            "Visits were registered by their cone patterns. Change was the share of clear cones that had no mark at "
            "the later visit, less the share that had none at the earlier one. A local test sought patches of loss, "
            "which were told from blur and shadow by the two images' pixels; the two tests together have a nominal "
            "error rate of about 5%.",
            f"Scattered loss had to exceed {span_of([each.limit_percent for each in measured], '.1f')}%, "
            f"{_source_of_limits(measured, repeatability)}.",
            f"Retina that was ungradable at the first visit, hidden at either, or in a smeared edge of an image was "
            f"not compared ({not_compared}% of the overlap). Where cones could "
            f"have been hidden or lost ({unsettled}%), the interval spans both.",
        ]
    if left_out := len(pairs) - len(measured):
        sentences.append(
            f"{left_out:,} of {len(pairs):,} later images could not be compared, for poor quality or because no "
            "earlier image showed the same retina."
        )
    return " ".join(sentences)


def _source_of_limits(pairs: Sequence[ChangeFigures], repeatability: Repeatability | None) -> str:
    own = "a limit worked out from the number and clarity of each pair's cones"
    raised = sum(not each.repeatability.startswith(OWN_LIMIT) for each in pairs)
    if not (raised and repeatability):
        return own
    other = f"a repeatability of {repeatability.percent:.1f}% in a field of 300 cones ({repeatability.source})"
    return f"from {other}" if raised == len(pairs) else f"{own}, and in {raised:,} of {len(pairs):,} raised to {other}"


def doubts_about(comparisons: Comparisons) -> list[str]:
    """A sentence for each sign of a slip in the manifest or the settings."""
    sentences = [
        f"The foveal centre that was given lies outside {eye.first}, at ({eye.fovea.x:.0f}, {eye.fovea.y:.0f})."
        for eye in comparisons.eyes
        if eye.fovea and eye.fovea.source == GIVEN and not inside(np.array([(eye.fovea.x, eye.fovea.y)]), eye.shape)[0]
    ]
    inside_earlier: dict[str, float] = defaultdict(float)
    for pair in comparisons.pairs:
        if pair.figures:
            inside_earlier[pair.after] += 1 - pair.figures.outside_before_fraction
    if wider := [f"{1 - share:.0%} of {name}" for name, share in inside_earlier.items() if share < 1 - NOTABLE_SHARE]:
        sentences.append(
            f"No earlier visit shows {some_of(wider)}, so no change is measured there. Such retina is followed from "
            "the first visit that shows it."
        )
    if lesions := [each for each in comparisons.repeats if each.figures and each.figures.lost_patches]:
        pairs = some_of([f"{each.before} and {each.after}" for each in lesions])
        sentences.append(f"These are of one day, yet the second lacks a patch of cones; check their dates: {pairs}.")
    if comparisons.alone and comparisons.pairs:
        sentences.append(
            f"No other visit has the same subject, eye, site and modality as {some_of(comparisons.alone)}, so no "
            "change is measured there."
        )
    return sentences
