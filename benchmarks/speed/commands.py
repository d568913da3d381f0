"""Each command, from start to exit, with the peak memory of all its processes."""

import itertools

from inputs import FOLLOWED, SIZES, UM_PER_PX
from timing import heading, python, row, seconds, shown

import aocones

SCALE = "--um-per-px", UM_PER_PX
_IMPORTS = "import os; os.environ['ORT_DISABLE_TELEMETRY'] = '1'; import numpy, scipy.spatial, onnxruntime"


def command(*arguments):
    return python("-m", "aocones", *arguments)[:2]


def run(inputs):
    # A new folder each time, or the command would resume.
    fresh = (inputs.results / str(number) for number in itertools.count())
    counted = {size: inputs.results / size for size in SIZES}
    heading("Command", *map(str.title, SIZES))
    counts = {size: command("count", inputs.path(size), "-o", counted[size], *SCALE) for size in SIZES}
    row("`count`", *(shown(*each) for each in counts.values()))
    for name, arguments in (
        ("`count` again", lambda size: ("count", inputs.path(size), "-o", counted[size], *SCALE)),
        ("`metrics`", lambda size: ("metrics", counted[size], "-o", next(fresh))),
        ("`report`", lambda size: ("report", counted[size])),
        ("`export`", lambda size: ("export", counted[size])),
    ):
        row(name, *(shown(*command(*arguments(size))) for size in SIZES))

    opening = "import aocones, sys; results = aocones.open_results(sys.argv[1]); results.summary, results.cones(0)"
    row("`open_results`", *(shown(*python("-c", opening, counted[size])[:2]) for size in SIZES))

    heading("Command", *map(str.title, FOLLOWED))
    row("`map`", *(shown(*command("map", inputs.path(size), "-o", next(fresh), *SCALE)) for size in FOLLOWED))
    row("`compare`", *(shown(*command("compare", *inputs.visits(size), "-o", next(fresh))) for size in FOLLOWED))

    heading("Command", "Time")
    cohort, classes = inputs.results / "cohort", inputs.results / "classes.csv"
    cases = (f"cohort/simulated-confocal-{seed}.tif,{seed},{seed % 2}\n" for seed in range(20))
    classes.write_text("image,subject,diagnosis\n" + "".join(cases))
    for name, arguments in {
        "`demo`": ("demo", "-o", next(fresh)),
        "`demo --eye`": ("demo", "--eye", "-o", next(fresh)),
        "`simulate`, 20 images of 400 px": ("simulate", "-o", cohort, "--images", 20),
        "`evaluate`, the 720 validation images and six published results": (
            "evaluate",
            inputs.clone,
            "-o",
            next(fresh),
        ),
        "`train --from default --preset smoke`": (
            *("train", cohort / "manifest.csv", "-o", next(fresh), "--from", "default", "--preset", "smoke"),
        ),
        "`diagnose train`, those 20 images": ("diagnose", "train", classes, "-o", next(fresh)),
    }.items():
        row(name, shown(*command(*arguments)))

    imports, help_, crop = seconds(
        lambda: python("-c", _IMPORTS),
        lambda: command("--help"),
        lambda: command("count", inputs.path("crop"), "-o", next(fresh), *SCALE),
    )
    arrays = [aocones.read_image(path).pixels for path in inputs.path("batch").iterdir()]
    (detecting,) = seconds(lambda: [aocones.detect(pixels).count for pixels in arrays], repeats=1)
    heading("Command", "Time", "Against", "Ratio")
    for name, took, against, base in (
        ("`--help`", help_, "Importing numpy, scipy.spatial and onnxruntime", imports),
        ("`count`, the crop", crop, "The same", imports),
        ("`count`, the batch", counts["batch"][0], "`detect` on its arrays", detecting),
    ):
        row(name, shown(took), f"{against}: {shown(base)}", f"{took / base:.1f}×")
