"""Tiles' names and position files, as instruments and people write them."""

from pathlib import Path

import pytest

from aocones.core.errors import InputError
from aocones.manifest.entry import Entry
from aocones.manifest.positions import Position, read_positions
from aocones.manifest.tiles import group_tiles


def grouped(*names, positions=None, **columns):
    return group_tiles(
        [Entry(Path(name), name, columns=columns, path_in_input=name) for name in names], positions or {}
    )


@pytest.mark.parametrize(
    ("names", "modalities"),
    [
        (("S_confocal_0001.tif", "S_split_det_0001.tif", "S_avg_0001.tif"), ["confocal", "split", "dark-field"]),
        (("A Split.png", "a Confocal.tif"), ["confocal", "split"]),
        (("x_non-confocal_avg.tif", "x_confocal_avg.tif"), ["confocal", "split"]),
        (("confocal/7.tif", "split/7.tif"), ["confocal", "split"]),
        (("t1_ch2.tif", "t1_ch1.tif"), ["ch1", "ch2"]),
        (("frame_avg.tif",), ["image"]),
    ],
)
def test_the_modalities_of_a_tile_are_found_by_name(names, modalities):
    (tile,) = grouped(*names)
    assert list(tile.entries) == modalities


def test_other_videos_reference_frames_and_folders_are_other_tiles():
    names = (
        "a/confocal_0001_ref_5.tif",
        "a/confocal_0001_ref_9.tif",
        "a/confocal_0002_ref_5.tif",
        "b/confocal_0002_ref_5.tif",
    )
    assert len(grouped(*names)) == len(grouped(*reversed(names))) == 4


@pytest.mark.parametrize(
    "text",
    [
        '0069,,"-1.5, 2",1.75',
        "Eye;OD\n\nVideo Number;Shorthand Location;Grid;Scale\n69;s2t1,5;;1,75",
        "Title\nEye\tos\n0069\t2S1.5N\t\t1.75°",
        "Video,X (deg),Y (deg),FOV\n69,-1.5,2,1.75",
        "v0_1,Horizontal,Vertical,FOV H,FOV V,Eye\n69,-1.5,2,1.75,1.75,OD",
    ],
)
def test_each_layout_of_position_file_gives_the_same_place(tmp_path, text):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    (tile,) = grouped("S_20150302_confocal_0069_ref_20.tif", positions=read_positions(tmp_path / "p.csv"))
    assert (tile.position.xy, tile.position.field) == ((-1.5, 2), 1.75)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("69,X9", "line 1: 'X9' is not a place"),
        ("69,,1, 0,1", "put quotes round it"),
        ("image,x\na.tif,1", "no positions"),
    ],
)
def test_an_unclear_position_file_is_refused(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_positions(tmp_path / "p.csv")


def test_canon_names_and_manifest_columns_give_positions():
    name = "206-20140730131536-11002-00-F-OS--023073-P0-0009.tif"
    assert grouped(name)[0].position == Position((-2, 0.5), eye="OS")
    columns = {"X (deg)": "1,5", "Y (deg)": "-2°", "FOV": "1"}
    assert grouped(name, **columns)[0].position == Position((1.5, -2), 1, "OS")


def test_aoautomontagings_own_examples_are_read(data):
    modern, old = (
        read_positions(data / f"chen2016/positions/{age}_ExamplePositionFile.xlsx") for age in ("MODERN", "OLD")
    )
    assert modern == {video: Position((x, 0), 1) for x, video in enumerate((69, 70, 71, 72, 75))}
    assert (old[9], old[43]) == (Position((-1, 1), 1, "OS"), Position((-2, -1), 1, "OS"))
