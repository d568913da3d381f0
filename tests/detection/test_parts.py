import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from aocones import Image, read_image
from aocones.detection.card import Interval
from aocones.detection.imaged import find_imaged
from aocones.detection.interval import count_interval
from aocones.detection.peaks import find_peaks
from aocones.detection.prepare import prepare
from aocones.detection.tiles import cut_strips, cut_tiles

TEXTURE = np.random.default_rng(0).integers(40, 200, (120, 160), dtype=np.uint8)


@given(st.integers(1, 900), st.integers(1, 900), st.integers(16, 500))
def test_cores_cover_the_image_once_and_windows_start_on_the_grid(height, width, side):
    owners = np.zeros((height, width), int)
    for tile in cut_tiles((height, width), side, 40, 16, None, 4):
        owners[tile.core] += 1
        assert tile.origin[0] % 16 == tile.origin[1] % 16 == 0
    assert (owners == 1).all()


@given(st.floats(5, 34), st.floats(5, 14))
def test_a_gaussian_is_located_to_a_hundredth_of_a_pixel(x, y):
    rows, columns = np.indices((20, 40))
    heat = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 6).astype(np.float32)
    np.testing.assert_allclose(find_peaks(heat, np.full((5, 10), 10.0), heat >= 0).xy, [[x, y]], atol=0.01)


@pytest.mark.parametrize(("size", "expected"), [(8, [10, 16]), (20, [10])])
def test_whether_two_peaks_are_one_cone_depends_on_its_size(size, expected):
    heat = np.zeros((20, 40), np.float32)
    heat[10, [10, 16]] = 0.9, 0.5
    assert find_peaks(heat, np.full((5, 10), size), heat >= 0).xy[:, 0].tolist() == expected


@given(st.floats(-25, 25), st.floats(-200, 200))
def test_preparation_ignores_gain_and_offset(log_gain, offset):
    changed, plain = (prepare(pixels, TEXTURE > 0)[0] for pixels in ((TEXTURE + offset) * np.exp(log_gain), TEXTURE))
    np.testing.assert_allclose(changed, plain, atol=1e-6)


@pytest.mark.parametrize("fill", [0, 255, 128])
@pytest.mark.parametrize("widths", [((30, 10), (5, 50)), ((1, 0), (0, 0))])
def test_padding_of_any_value_is_outside(fill, widths):
    imaged = find_imaged(Image(np.pad(TEXTURE, widths, constant_values=fill)))
    assert not imaged[~np.pad(np.ones(TEXTURE.shape, bool), widths)].any()
    assert imaged.sum() > 0.92 * TEXTURE.size


def test_the_corners_of_a_turned_frame_and_a_hole_in_a_montage_are_outside():
    pixels = ndimage.rotate(TEXTURE, 25, order=1)
    pixels[80:120, 80:120] = 0
    imaged = find_imaged(Image(pixels))
    assert np.mean(imaged[pixels == 0]) < 0.001
    assert imaged[ndimage.distance_transform_edt(pixels) > 3].all()


def test_the_surround_of_a_round_field_is_outside():
    field = np.hypot(*np.ogrid[-120:120, -160:160]) < 115
    assert find_imaged(Image(np.tile(TEXTURE, (2, 2)) * field)).sum() == pytest.approx(field.sum(), rel=0.06)


@pytest.mark.parametrize("width", [8, 13, 40])
def test_padding_survives_jpeg(width):
    saved = cv2.imdecode(cv2.imencode(".jpg", np.pad(TEXTURE, width), [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 0)
    assert find_imaged(Image(saved)).sum() == pytest.approx(TEXTURE.size, rel=0.07)


@pytest.mark.parametrize("clipped", [0.1, 0.3, 0.5])
def test_real_retina_clipped_to_black_is_still_area(data, clipped):
    for path in (data / "chen2016/aoslo").glob("*confocal*"):
        pixels = read_image(path).pixels
        pixels = np.clip(pixels - np.quantile(pixels, clipped), 0, None)
        assert find_imaged(Image(pixels)).mean() > 0.98


def test_retina_that_fades_to_black_is_still_area():
    fading = np.clip(np.linspace(-0.5, 1.5, 160), 0, 1) * TEXTURE
    assert find_imaged(Image(fading.astype(np.uint8))).all()


def test_the_interval_widens_with_doubt_and_does_not_shrink_away_on_a_montage():
    def margin(scores):
        low, high = count_interval(np.array(scores), 0.3, Interval(factor=2, typical_count=200))
        return (high - low) / (high + low)

    crop = [0.9] * 150 + [0.35] * 50
    assert margin([0.9] * 200) < margin(crop) < margin(crop + [0.25] * 50)
    assert margin(crop * 100) == pytest.approx(margin(crop), rel=0.1)


@pytest.mark.parametrize("width", [4, 14, 30])
def test_a_wide_canvas_with_a_sliver_of_retina_is_still_padding(width):
    pixels = np.zeros((3000, 3000), np.uint8)
    pixels[1000:1120, -width:] = TEXTURE[:, :width]
    assert find_imaged(Image(pixels)).sum() <= 120 * width


@given(st.integers(100, 1800), st.integers(100, 1500), st.sampled_from([0, 10, 255]))
def test_a_narrow_gap_in_a_large_montage_is_found_wherever_it_lies(top, left, fill):
    pixels = np.tile(TEXTURE, (20, 15))
    pixels[top : top + 10, left : left + 600] = fill
    assert not find_imaged(Image(pixels))[top : top + 10, left : left + 600].any()


@given(st.integers(1, 2000), st.integers(1, 2000))
def test_strips_cover_the_image_once_and_start_on_the_grid(height, width):
    strips = cut_strips((height, width), 64, 4)
    assert [row for strip in strips for row in range(height)[strip.core[0]]] == list(range(height))
    assert all(strip.origin[0] % 4 == 0 for strip in strips)
