import numpy as np
import pytest
import tifffile

from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview


class Study:
    """Images in `images`, counted into `out`."""

    def __init__(self, folder, pixels, run, table):
        self.images, self.out, self._pixels, self._run, self._table = folder / "in", folder / "out", pixels, run, table

    def save(self, name, shift=0, folder=None):
        """Each shift gives other pixels."""
        path = (folder or self.images) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(path, np.roll(self._pixels, 30 * shift, axis=1))
        return path

    def count(self, *inputs, scale=0.5, options=()):
        return self._run("count", *inputs or [self.images], "-o", self.out, "--um-per-px", scale, *options)

    def report(self, *options):
        return self._run("report", self.out, *options)

    def grade(self, grader, image, *edits):
        (record,) = (each for each in read_records(self.out) if each.entry.label == image)
        desk = ImageReview(self.out, record, grader)
        for edit in edits:
            desk.edit(Edit(**edit), desk.state()["revision"], None)

    def rows(self, name="summary.csv"):
        return {row["image"]: row for row in reversed(self._table(self.out / name))}

    def page(self):
        return (self.out / "report.html").read_text("utf-8")


@pytest.fixture
def study(tmp_path, scene, run, table):
    return Study(tmp_path, scene.image.pixels, run, table)
