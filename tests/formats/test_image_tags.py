"""Tags that change what a file's pixels mean."""

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import colormaps

from aocones import AOConesError, read_image
from aocones.core.grid import StoredGrid
from aocones.detection.imaged import find_imaged
from aocones.formats.images.banded import BandedImage
from aocones.formats.images.reading import open_image

GREY = np.random.default_rng(0).integers(0, 256, (40, 56), dtype=np.uint8)
GREY[0, :2] = 0, 255


def imagej(unit="um", resolution=(2, 2)):
    """Options that write a TIFF as ImageJ does."""
    description = f"ImageJ=1.54f\nunit={unit}\n".encode("latin-1")
    return {"description": description, "metadata": None, "resolution": resolution, "resolutionunit": "none"}


def tagged(orientation):
    return {"extratags": [(274, "H", 1, orientation, True)]}


def exif_with(orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    return exif


def as_pillow_shows(pixels, orientation):
    picture = PIL.Image.fromarray(pixels)
    picture.info["exif"] = exif_with(orientation).tobytes()
    return np.asarray(PIL.ImageOps.exif_transpose(picture))


def table_of(name):
    return colormaps[name](np.arange(256), bytes=True)[:, :3]


@pytest.fixture
def in_bands(monkeypatch):
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 1000)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("suffix", ["tif", "png", "jpg"])
def test_an_image_is_upright_as_viewers_show_it(tmp_path, suffix, orientation):
    path, stored = tmp_path / f"a.{suffix}", GREY
    if suffix == "tif":
        tifffile.imwrite(path, GREY, **tagged(orientation))
    else:
        PIL.Image.fromarray(GREY).save(path, exif=exif_with(orientation))
        with PIL.Image.open(path) as picture:
            stored = np.asarray(picture)
    np.testing.assert_array_equal(read_image(path).pixels, as_pillow_shows(stored, orientation))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("resolution", [(2, 2), (2, 1.25)])
@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16), "compression": "zlib"}])
def test_bands_are_parts_of_the_whole(tmp_path, request, orientation, resolution, layout):
    tifffile.imwrite(path := tmp_path / "a.tif", GREY, **imagej(resolution=resolution), **tagged(orientation), **layout)
    whole = read_image(path).pixels
    request.getfixturevalue("in_bands")
    montage = open_image(path)
    assert isinstance(montage, BandedImage)
    bands = [montage.crop(slice(top, top + 17)).pixels for top in range(0, montage.shape[0], 17)]
    np.testing.assert_array_equal(np.vstack(bands), whole)


@given(st.integers(1, 8), st.floats(0.5, 2), st.floats(12, 44), st.floats(12, 28))
def test_a_mark_stays_on_its_spot(tmp_path_factory, orientation, aspect, x, y):
    rows, columns = np.indices((40, 56))
    spot = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 12).astype(np.float32)
    path = tmp_path_factory.getbasetemp() / "spot.tif"
    tifffile.imwrite(path, spot, **imagej(resolution=(2, 2 / aspect)), **tagged(orientation))
    image = read_image(path)
    centre = [np.average(axis, weights=image.pixels) for axis in np.indices(image.shape)[::-1]]
    moved = image.stored_grid.to_measured(np.array([[x, y]]))
    np.testing.assert_allclose(moved, [centre], atol=0.03)
    np.testing.assert_allclose(image.stored_grid.to_stored(moved), [[x, y]])
    assert image.pixels.sum() * image.um_per_px**2 == pytest.approx(spot.sum() * 0.25 * aspect, rel=0.005)


def test_unturned_square_pixels_leave_marks_untouched():
    xy = np.array([[0.1, 0.7]])
    assert StoredGrid((4, 5)).to_measured(xy) is xy


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_padding_stays_padding_when_pixels_are_made_square(tmp_path, scene, dtype):
    pixels = np.pad(scene.image.pixels.astype(dtype), ((40, 0), (0, 50)), constant_values=7)
    tifffile.imwrite(tmp_path / "a.tif", pixels, **imagej(resolution=(2, 1.3)))
    share = find_imaged(read_image(tmp_path / "a.tif")).mean()
    assert share == pytest.approx(scene.image.pixels.size / pixels.size, abs=0.03)


def test_pixels_too_oblong_to_measure_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **imagej(resolution=(2, 0.5)))
    with pytest.raises(AOConesError, match=r"a.tif: its pixels are 0.5 × 2 µm.*`ignore_metadata_scale`"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("unit", "per_unit"),
    [
        *((unit, 2) for unit in (r"\u03BCm", r"\u00B5m", "µm", "um", "UM", "micron", "Microns", "micrometers")),
        *(("nm", 0.002), ("nanometer", 0.002), (r"\u00C5", 0.0002), ("mm", 2e3), ("millimetre", 2e3)),
        *(("cm", 2e4), ("meter", 2e6), ("inch", 50_800)),
    ],
)
def test_every_way_that_imagej_writes_a_unit(tmp_path, unit, per_unit):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **imagej(unit, (per_unit, per_unit)))
    assert read_image(tmp_path / "a.tif").um_per_px == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (imagej("um\nyunit=nm", (2, 0.002)), 0.5),
        (imagej("um", (2e4, 2e4)) | {"resolutionunit": "centimeter"}, 0.5),
        (imagej("inch", (2400, 2400)), None),
        (imagej("pixel"), None),
    ],
)
def test_imagej_calibrations_that_need_more_than_the_unit(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    assert read_image(tmp_path / "a.tif").um_per_px == pytest.approx(expected)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_each_ome_image_has_its_own_scale(tmp_path, order):
    images = [[(GREY[::4, ::4], 2.0), (GREY, 0.5), (GREY[:9, :9], None)][at] for at in order]
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif", ome=True) as file:
        for pixels, um in images:
            file.write(pixels, metadata={"axes": "YX"} | ({"PhysicalSizeX": um, "PhysicalSizeY": um} if um else {}))
    assert (read_image(path).shape, read_image(path).um_per_px) == (GREY.shape, 0.5)
    assert [read_image(path, page=page).um_per_px for page in (1, 2, 3)] == [um for _, um in images]


@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True}])
def test_later_pages_of_a_stack_keep_its_scale(tmp_path, options):
    about = {"unit": "um"} if "imagej" in options else {"PhysicalSizeX": 0.5}
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY] * 9), resolution=(2, 2), metadata=about, **options)
    assert read_image(tmp_path / "a.tif", page=7).um_per_px == 0.5


@given(st.lists(st.sampled_from([(8, 10), (30, 44), (40, 56)]), min_size=1, max_size=10))
def test_page_n_is_the_files_nth_page(tmp_path_factory, shapes):
    pages = [GREY[:height, :width] ^ number for number, (height, width) in enumerate(shapes)]
    with tifffile.TiffWriter(path := tmp_path_factory.getbasetemp() / "pages.tif") as file:
        for pixels in pages:
            file.write(pixels, metadata=None)
    for number, pixels in enumerate(pages, 1):
        np.testing.assert_array_equal(read_image(path, page=number).pixels, pixels)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_imagejs_inverted_table_changes_only_the_display(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", GREY.astype(dtype), photometric="miniswhite", **imagej())
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, GREY)


@pytest.mark.parametrize("name", ["hot", "hot_r", "gray_r", "jet", "hsv", "viridis", "tab20"])
def test_grey_values_under_imagejs_colours(tmp_path, name):
    colours = colormaps[name](np.linspace(0, 1, 256), bytes=True)[:, :3].T.astype(np.uint16) * 256
    tifffile.imwrite(tmp_path / "a.tif", GREY, photometric="palette", colormap=colours, **imagej())
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, GREY)


@pytest.mark.parametrize("suffix", ["tif", "png", "bmp"])
@pytest.mark.parametrize("name", ["hot", "jet", "viridis"])
def test_grey_values_under_another_programs_colours(tmp_path, suffix, name):
    picture = PIL.Image.fromarray(GREY)
    picture.putpalette(table_of(name).tobytes())
    picture.save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}").pixels, GREY)


@pytest.mark.parametrize("options", [{}, imagej()])
def test_a_palette_in_no_order_holds_the_picture(tmp_path, options):
    order = np.random.default_rng(1).permutation(256)
    numbers, path = np.argsort(order).astype(np.uint8)[GREY], tmp_path / "a.tif"
    tifffile.imwrite(path, numbers, colormap=np.tile(order * 256, (3, 1)).astype(np.uint16), **options)
    np.testing.assert_array_equal(read_image(path).pixels // 256, GREY)
    tifffile.imwrite(path, numbers, colormap=table_of("hot")[order].T.astype(np.uint16) * 256, **options)
    with pytest.raises(AOConesError, match="in colour"):
        read_image(path)


@pytest.mark.parametrize("spare", [0 * GREY, 0 * GREY + 255, 255 * (GREY > 99).astype(np.uint8), GREY])
@pytest.mark.parametrize(("photometric", "greys"), [("minisblack", 1), ("rgb", 3)])
@pytest.mark.parametrize("extras", [1, 2])
def test_a_spare_sample_is_not_alpha(tmp_path, spare, photometric, greys, extras):
    samples = np.dstack([GREY] * greys + [spare] * extras)
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric=photometric, extrasamples=[0] * extras, metadata=None)
    for channel in (None, 1):
        image = read_image(tmp_path / "a.tif", channel=channel)
        np.testing.assert_array_equal(image.pixels, GREY)
        assert image.mask is None


def test_a_spare_sample_that_is_another_picture_must_be_chosen(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.dstack([GREY, ~GREY]), photometric="minisblack", extrasamples=[0])
    np.testing.assert_array_equal(read_image(path, channel=2).pixels, ~GREY)
    with pytest.raises(AOConesError, match="`channel`"):
        read_image(path)


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "BMP", "JPEG"])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.bmp", "a.dat", "a"])
def test_a_file_is_read_by_its_content(tmp_path, kind, name):
    PIL.Image.fromarray(GREY).save(tmp_path / name, kind)
    with PIL.Image.open(tmp_path / name) as theirs:
        np.testing.assert_array_equal(read_image(tmp_path / name).pixels, np.asarray(theirs))
