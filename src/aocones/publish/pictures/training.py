"""Pictures of a training run."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from aocones.core.types import Array
from aocones.formats.pictures import encode_png
from aocones.publish.pictures.figures import new_figure, open_frame, to_png

CHECK = "left_out_error"


def draw_curves(curves: Mapping[str, Sequence[Mapping[str, float]]]) -> bytes:
    """A panel per stage, with each term of the loss and any error on left-out data."""
    drawn = {stage: curve for stage, curve in curves.items() if curve}
    figure = new_figure(4.2 * len(drawn), 3.4)
    for axes, (stage, curve) in zip(figure.subplots(1, len(drawn), squeeze=False)[0], drawn.items(), strict=True):
        steps = [row["step"] for row in curve]
        for name in (name for name in curve[0] if name != "step"):
            values = [max(row[name], 1e-6) for row in curve]
            axes.plot(steps, values, "k--" if name == CHECK else "-", label=name.replace("_", " "))
        axes.set(title=stage, xlabel="Step", yscale="log")
        axes.legend(frameon=False, fontsize=8)
        open_frame(axes)
    return to_png(figure)


def draw_samples(rows: Mapping[str, Sequence[Array]]) -> bytes:
    """A captioned row of grey pictures for each entry, whose values run from 0 to 1."""
    strips = []
    for caption, pictures in rows.items():
        strip = np.hstack([np.pad(picture.clip(0, 1), 2, constant_values=1) for picture in pictures])
        grey = np.pad(
            cv2.resize((255 * strip).astype(np.uint8), None, fx=2, fy=2), [(24, 0), (0, 0)], constant_values=255
        )
        strips.append(cv2.putText(grey, caption, (4, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0,), 1, cv2.LINE_AA))
    width = max(strip.shape[1] for strip in strips)
    sheet = np.vstack([np.pad(strip, [(0, 0), (0, width - strip.shape[1])], constant_values=255) for strip in strips])
    return encode_png(sheet)
