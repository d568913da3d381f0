import io

import numpy as np
import PIL.Image

from aocones import Detection, Points, Status
from aocones.core.detection import Areas
from aocones.publish.pictures.overlay import CLEAR, DOUBTFUL, OUTSIDE, draw_overlay, grey_levels


def test_marks_and_areas_land_on_their_pixels():
    x = np.indices((40, 120))[1]
    points, areas = Points([[70, 10], [15, 30]], (40, 120)), Areas(imaged=x < 110, gradable=x < 90)
    found = Detection(points, np.array([0.9, 0.3]), np.array([5.0, 5]), None, areas, Status.OK, "")
    picture = np.asarray(PIL.Image.open(io.BytesIO(draw_overlay(x.astype(float), found))).convert("RGB"))[..., ::-1]
    assert picture.shape == (120, 360, 3)
    assert np.argwhere((picture == CLEAR).all(axis=2)).mean(axis=0).tolist() == [31, 211]
    assert np.argwhere((picture == DOUBTFUL).all(axis=2)).mean(axis=0).tolist() == [91, 46]
    assert np.ptp(picture[60, 200]) == 0 < np.ptp(picture[60, 300])
    assert (picture[:, 330:] == OUTSIDE).all()


def test_a_thin_strip_of_retina_on_a_wide_canvas_sets_the_grey_levels():
    pixels = np.zeros((3000, 3000), np.uint8)
    pixels[1005:1035] = np.random.default_rng(0).integers(40, 201, (30, 3000))
    assert grey_levels(pixels, pixels > 0) == (40, 200)


def test_hidden_retina_is_yellow_and_unsettled_retina_purple():
    y, x = np.indices((40, 120))
    areas = Areas(imaged=x >= 0, gradable=x < 40, hidden=x >= 80)
    found = Detection(Points([], (40, 120)), np.empty(0), np.empty(0), None, areas, Status.OK, "")
    picture = np.asarray(PIL.Image.open(io.BytesIO(draw_overlay(y.astype(float), found))).convert("RGB"), int)
    grey = picture[:, :1]
    assert np.abs(picture[:, 40:80] - (0.75 * grey + 0.25 * np.array([200, 0, 230]))).max() < 8
    assert np.abs(picture[:, 80:] - (0.75 * grey + 0.25 * np.array([240, 210, 0]))).max() < 8
