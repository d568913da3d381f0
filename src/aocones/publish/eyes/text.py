"""Eyes over time in words: the sentences of the methods."""

from collections.abc import Sequence

from aocones.publish.eyes.course import EyeCourse
from aocones.visits.rate_map import SMOOTHING_SPACINGS


def describe_eyes(eyes: Sequence[EyeCourse]) -> str:
    """Only what this study's figures rest on."""
    sentences = {
        "Each eye's visits were mapped onto its first image, and each region was measured on the retina that the "
        "visits shared. A later density was the first visit's with the paired change applied, and a cone that a still "
        "later visit showed again was not counted as lost.": bool(eyes),
        "Rings, meridians and windows were placed once, round one foveal centre for all of an eye's visits.": any(
            eye.fovea and eye.um_per_px for eye in eyes
        ),
        "A lesion was joined retina that had lost its cones or had none at the first visit. Its growth was the "
        "least-squares slope of its area, and of the square root of its area, against time.": any(
            eye.lesions for eye in eyes
        ),
        f"In maps of the rate, scattered loss was smoothed with an SD of {SMOOTHING_SPACINGS} cone spacings.": any(
            eye.has_rate_map for eye in eyes
        ),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
