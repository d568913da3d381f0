"""Whether a model may replace the bundled one. It prints the robustness table, and exits with 1 if it may not.

python benchmarks/acceptance.py DATA --model FOLDER

Each figure has a goal. A model passes a check if it meets that goal, or else comes as near as the bundled model does,
to within what chance moves the figure.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import robustness
from speed.inputs import Inputs, first_model
from speed.timing import heading, row, seconds

import aocones

AT_LEAST = {
    # The goal, and how far chance moves the figure.
    "Split Dice": (0.970, 0.001),
    "Confocal Dice": (0.992, 0.0003),
    "noisy Dice": (0.96, 0.003),
    "Split resized": (0.972, 0.002),
    "Confocal resized": (0.991, 0.001),
    "Split turned": (0.973, 0.002),
    "Confocal turned": (0.991, 0.001),
    "flood Dice": (0.979, 0.001),
    "Split real cones pasted": (0.977, 0.01),
    "Confocal real cones pasted": (0.947, 0.01),
    "Split drawn cones": (0.997, 0.01),
    "Confocal drawn cones": (0.973, 0.01),
    "Split thinned": (0.85, 0.02),
    "Confocal thinned": (0.85, 0.02),
    "lesions ok": (0.5, 0),
    **{f"interval {third}": (0.9, 0.01) for third in ("clearest", "middle", "poorest")},
}
AT_MOST = {
    "Split limits": (1200, 50),
    "Confocal limits": (1900, 50),
    "flips": (0.01, 0),
    "flips_ninth": (0.04, 0),
    "padding": (0.015, 0.003),
    "speckle": (0, 0.01),
    "speckled cones": (0.1, 0.02),
    "lesions wrong": (0, 1),
    "rods": (0.04, 0.01),
    "Chen 0075": (0.05, 0.01),
    "Split atrophy": (0.08, 0.01),
    "Confocal atrophy": (0.02, 0.01),
    "Split blurred ok": (0, 1),
    "Confocal blurred ok": (1, 1),
    **{f"cones in {kind}": (0, 1) for kind in robustness.fields.EMPTY_KINDS},
    **{f"Confocal {artefact}": (0, 2) for artefact in robustness.artefacts.ARTEFACTS},
    **{f"interval {third}": (0.99, 0.01) for third in ("clearest", "middle", "poorest")},
}
LEAST_SPEED_UP = 1.5
"""Over the model of release 0.1.0, on a real confocal frame."""


def speed_up(model, data):
    frames = Inputs(data / "cunefare2017", None, None).frames()
    frame = next(pixels for name, pixels in frames if "confocal" in name)
    ours, first = seconds(*(partial(aocones.detect, frame, model=each) for each in (model, first_model())))
    return first / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", required=True)
    options = parser.parse_args()
    model = aocones.load_model(options.model)
    ours, bundled = (robustness.measure(each, options.data) for each in (model, aocones.load_model()))
    failed = (speed := speed_up(model, options.data)) < LEAST_SPEED_UP
    heading("Check", "Goal", "This model", "The bundled model", "Verdict")
    row("Speed-up", f"at least {LEAST_SPEED_UP}", f"{speed:.2f}", "", "fails" if failed else "meets it")
    for checks, sign, words in ((AT_LEAST, 1, "at least"), (AT_MOST, -1, "at most")):
        for name, (goal, chance) in checks.items():
            own, before = ours.get(name, np.nan), bundled.get(name, np.nan)
            is_met, is_as_near = sign * (own - goal) >= 0, sign * (own - before) >= -chance
            failed |= not (is_met or is_as_near)
            verdict = "meets it" if is_met else "no worse" if is_as_near else "fails"
            row(name, f"{words} {goal:g}", f"{own:.4g}", f"{before:.4g}", verdict)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
