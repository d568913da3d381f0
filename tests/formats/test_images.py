import itertools
import subprocess
import sys
import zlib

import numpy as np
import PIL.Image
import pytest
import tifffile

from aocones import AOConesError, read_image
from aocones.formats.images.reading import as_image

GREY = np.random.default_rng(0).integers(0, 256, (40, 56), dtype=np.uint8)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i2", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "options", [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"tile": (16, 16), "bigtiff": True}]
)
def test_tiffs_keep_their_values(tmp_path, dtype, options):
    tifffile.imwrite(tmp_path / "a.TIF", GREY.astype(dtype), **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.TIF").pixels, GREY)


def test_a_16_bit_png_is_not_clipped(tmp_path):
    PIL.Image.fromarray(GREY.astype(np.uint16) * 200).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pixels, GREY.astype(int) * 200)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_grey_saved_as_colour_is_grey(tmp_path, mode, suffix):
    PIL.Image.fromarray(GREY).convert(mode).save(tmp_path / f"a{suffix}")
    pixels = read_image(tmp_path / f"a{suffix}").pixels
    np.testing.assert_array_equal(np.rint(pixels / pixels.max() * 255), GREY)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("suffix", [".bmp", ".jpg"])
def test_bmp_and_jpeg_read_as_pillow_reads_them(tmp_path, mode, suffix):
    path = tmp_path / f"a{suffix}"
    PIL.Image.fromarray(GREY).convert(mode).save(path)
    with PIL.Image.open(path) as theirs:
        np.testing.assert_allclose(read_image(path).pixels, np.asarray(theirs.convert("L"), int), atol=1)


def test_white_is_zero_planar_colour_and_pyramids(tmp_path):
    tifffile.imwrite(tmp_path / "white.tif", 255 - GREY, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "planar.tif", np.stack([GREY] * 3), photometric="rgb", planarconfig="separate")
    with tifffile.TiffWriter(tmp_path / "pyramid.tif") as file:
        file.write(GREY)
        file.write(GREY[::2, ::2], subfiletype=1)
    with tifffile.TiffWriter(tmp_path / "thumbnail.tif") as file:
        file.write(GREY[::4, ::4], subfiletype=1)
        file.write(GREY)
    for name in ("white", "planar", "pyramid", "thumbnail"):
        np.testing.assert_array_equal(read_image(tmp_path / f"{name}.tif").pixels, GREY)


def test_transparent_and_masked_pixels_are_outside(tmp_path):
    opaque = np.indices(GREY.shape)[1] > 20
    PIL.Image.fromarray(np.dstack([GREY, GREY, GREY, 255 * opaque.astype(np.uint8)])).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").mask, opaque)
    np.testing.assert_array_equal(as_image(np.ma.array(GREY, mask=~opaque)).mask, opaque)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.45, "PhysicalSizeY": 0.45}}, 0.45),
        ({"ome": True, "metadata": {"PhysicalSizeX": 450, "PhysicalSizeXUnit": "nm"}}, 0.45),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.4, "PhysicalSizeY": 0.9}}, 0.6),
        ({"ome": True, "metadata": {"PhysicalSizeX": 352.78}}, None),
        ({"ome": True}, None),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}, 0.5),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "\\u00B5m"}}, 0.5),
        ({"imagej": True, "resolution": (2000, 2000), "metadata": {"unit": "mm"}}, 0.5),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
    ],
)
def test_scale_comes_from_calibration_and_never_from_print_resolution(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    assert read_image(tmp_path / "a.tif").um_per_px == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("missing.tif", lambda path: None, "No such file|cannot find"),
        ("empty.png", lambda path: path.touch(), "empty"),
        ("text.tif", lambda path: path.write_text("not an image"), "damaged"),
        ("text.png", lambda path: path.write_text("not an image"), "damaged"),
        ("notes.doc", lambda path: path.write_text("notes"), "not a TIFF"),
        ("stack.tif", lambda path: tifffile.imwrite(path, np.stack([GREY] * 5)), "stack of 5"),
        ("pages.tif", lambda path: [tifffile.imwrite(path, GREY, append=True) for _ in range(2)], "stack of 2"),
        ("colour.tif", lambda path: tifffile.imwrite(path, np.dstack([GREY, ~GREY, GREY])), "colour"),
    ],
)
def test_an_unusable_file_is_named_with_its_cause(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(AOConesError, match=f"{name}: .*({cause})"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".bmp"])
@pytest.mark.parametrize("kept", [0.02, 0.6, 0.9])
def test_a_file_cut_short_is_never_read_as_an_image(tmp_path, suffix, kept):
    path = tmp_path / f"a{suffix}"
    PIL.Image.fromarray(GREY).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(AOConesError, match=path.name):
        read_image(path)


def test_canon_tiles_open_despite_their_garbage_pointer(data):
    assert [read_image(path).shape for path in (data / "chen2016/canon").glob("*.tif")] == [(800, 800)] * 2


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True}, {"ome": True}, {"imagej": True, "truncate": True}, {"compression": "lzw"}]
)
def test_a_page_of_a_stack_is_chosen_and_never_guessed(tmp_path, options):
    stack = np.random.default_rng(0).integers(0, 255, (5, 30, 40), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.TIF", stack, **options)
    np.testing.assert_array_equal(read_image(path, page=4).pixels, stack[3])
    for page, complaint in ((None, "`page`"), (6, "no page 6")):
        with pytest.raises(AOConesError, match=complaint):
            read_image(path, page=page)


def test_the_command_takes_a_channel_from_its_option_or_the_manifest(run, table, tmp_path, scene):
    cones = (scene.image.pixels >> 8).astype(np.uint8)
    PIL.Image.fromarray(np.dstack([np.full_like(cones, 9), cones, cones // 2])).save(tmp_path / "a.png")
    assert "--channel" in run("count", tmp_path / "a.png", "-o", tmp_path / "out").err
    (tmp_path / "study.csv").write_text("image,Channel\na.png,\na.png,Red\n")
    run("count", tmp_path / "study.csv", "-o", tmp_path / "out", "--channel", "green")
    assert [row["status"] for row in table(tmp_path / "out/summary.csv")] == ["ok", "ungradable"]


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_an_image_past_the_limit_is_refused_from_its_header(tmp_path, suffix):
    resource, path = pytest.importorskip("resource"), tmp_path / f"a.{suffix}"
    if suffix == "png":
        PIL.Image.new("L", (8, 8)).save(path)
        content = bytearray(path.read_bytes())
        content[16:24] = (90_000).to_bytes(4) * 2
        content[29:33] = zlib.crc32(content[12:29]).to_bytes(4)
        path.write_bytes(content)
    else:
        tifffile.imwrite(
            path,
            itertools.repeat(zlib.compress(bytes(4096**2))),
            shape=(90_000, 90_000),
            dtype="u1",
            tile=(4096, 4096),
            compression="zlib",
        )
    done = subprocess.run(
        [sys.executable, "-m", "aocones", "count", path, "-o", tmp_path / "out"],
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30)),
    )
    assert (done.returncode, "over the limit" in done.stderr) == (1, True), done.stderr
