"""Tiles cut from a known eye must return to their places, and tiles that share nothing must stay apart."""

from dataclasses import replace
from itertools import combinations, permutations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import aocones
from aocones.detection.imaged import find_imaged
from aocones.registration.overlap import Overlap
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.simulation.tiles import Tiling, cut_tiles
from aocones.stitching.joins import find_joins
from aocones.stitching.layout import lay_out
from aocones.stitching.nominal import nominal_centres
from aocones.stitching.tile import Join, Tile


def tile_of(*planes, **stated):
    images = {str(at): aocones.Image(each, find_imaged(aocones.Image(each))) for at, each in enumerate(planes)}
    return Tile(planes[0].shape, tuple(images), images.__getitem__, **stated)


def centres(piece, tiles):
    return np.array([complex(*warp.forward(tiles[tile].centre[None])[0]) for tile, warp in piece.warps.items()])


def worst_error(piece, tiles, true):
    placed, true = centres(piece, tiles), np.array([complex(*true[tile]) for tile in piece.warps])
    placed, true = placed - placed.mean(), true - true.mean()
    return np.abs(placed * np.exp(1j * np.angle(np.sum(true * placed.conj()))) - true).max()


def stitched(tiles):
    return lay_out(tiles, find_joins(tiles))


@pytest.fixture(scope="module")
def eye():
    return simulate(Retina(width=900, height=900, vessels=1), seed=3).image.pixels


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from(["confocal", "split", "flood"]), st.floats(7, 16))
def test_cut_tiles_return_to_their_places_in_any_order(seed, modality, spacing):
    pixels = simulate(Retina(modality=modality, width=620, height=620, spacing_px=spacing), seed=seed).image.pixels
    cut = list(cut_tiles([pixels], Tiling(tile_px=240, tile_overlap=0.35), seed))
    np.random.default_rng(seed).shuffle(cut)
    (piece,) = stitched(tiles := [tile_of(*each.pixels) for each in cut])
    assert len(piece.warps) == 9
    assert worst_error(piece, tiles, [each.centre for each in cut]) < 2.5


def test_many_tiles_join_without_positions_and_keep_their_area(eye):
    cut = list(cut_tiles([eye], Tiling(tile_px=200, tile_overlap=0.35), 1))
    (piece,) = stitched(tiles := [tile_of(*each.pixels) for each in cut])
    assert len(tiles) == 36
    assert worst_error(piece, tiles, [each.centre for each in cut]) < 2.5
    assert [warp.magnification**2 for warp in piece.warps.values()] == pytest.approx([1] * 36, abs=0.01)


def test_tiles_that_share_nothing_stay_apart(eye):
    corners = [eye[top : top + 220, left : left + 220] for top in (0, 225, 450) for left in (0, 225, 450)]
    noise = np.random.default_rng(0).normal(size=(220, 220))
    assert find_joins([tile_of(each) for each in (*corners, noise)]) == []


def test_a_speck_on_the_optics_joins_nothing(eye):
    first, second = eye[:250, :250].copy(), eye[500:750, 500:750].copy()
    first[100:124, 100:124] = second[100:124, 100:124] = eye[300:324, 300:324]
    assert find_joins([tile_of(first), tile_of(second)]) == []


def test_one_modality_joins_tiles_where_the_other_shows_nothing(eye):
    rng = np.random.default_rng(0)
    tiles = [tile_of(rng.normal(size=(300, 300)), eye[:300, left : left + 300]) for left in (0, 200)]
    assert np.diff(centres(stitched(tiles)[0], tiles)) == pytest.approx([200], abs=0.3)


@pytest.mark.parametrize("degrees", [-9, 6])
def test_a_turned_tile_joins(eye, degrees):
    turned = cv2.warpAffine(eye, cv2.getRotationMatrix2D((549.5, 349.5), degrees, 1), (900, 900))
    (piece,) = stitched(tiles := [tile_of(eye[200:500, 200:500]), tile_of(turned[200:500, 400:700])])
    assert abs(np.diff(centres(piece, tiles))[0]) == pytest.approx(200, abs=0.5)
    assert piece.warps[1].rotation_degrees - piece.warps[0].rotation_degrees == pytest.approx(degrees, abs=0.2)


@pytest.mark.parametrize("stated", [1.5, 1])
def test_a_wider_field_joins_and_says_if_that_was_not_stated(eye, stated):
    wide = cv2.resize(eye[:450, 180:630], (300, 300), interpolation=cv2.INTER_AREA)
    (piece,) = stitched(tiles := [tile_of(eye[:300, :300]), tile_of(wide, zoom=stated)])
    assert np.diff(centres(piece, tiles)) == pytest.approx([255 + 75j], abs=1.5)
    assert piece.has_unstated_fields == (stated == 1)


@pytest.mark.parametrize("wrong_by", [(11, 0), (40, -25), (400, 300)])
def test_a_false_join_is_outvoted(eye, wrong_by):
    cut = list(cut_tiles([eye[:640, :640]], Tiling(tile_px=240, tile_overlap=0.35), 2))
    joins = find_joins(tiles := [tile_of(*each.pixels) for each in cut])
    true = max((join for join in joins if 4 in (join.first, join.second)), key=lambda join: join.overlap.evidence)
    matrix = true.overlap.matrix + np.column_stack([np.zeros((2, 2)), wrong_by])
    false = replace(true, overlap=Overlap(matrix, true.overlap.first_xy, true.overlap.second_xy + wrong_by, 500))
    (piece,) = lay_out(tiles, [false if join is true else join for join in joins])
    assert false not in piece.joins
    assert worst_error(piece, tiles, [each.centre for each in cut]) < 2.5


def test_errors_do_not_add_up_round_a_ring():
    """Each join is 1 px too long, so a chain would leave a gap of 12 px. No tile may be off by more than a join is."""
    true = 600 * np.exp(2j * np.pi * np.arange(12) / 12)
    tiles, joins = [Tile((500, 500), (), None) for _ in true], []
    for first in range(12):
        step = true[(first + 1) % 12] - true[first] + 1
        xy = 250 + 250j + step / 2 + 40 * np.exp(1j * np.arange(12))
        there, matrix = xy - step, np.array([[1, 0, -step.real], [0, 1, -step.imag]])
        points = (np.column_stack([each.real, each.imag]) for each in (xy, there))
        joins.append(Join(first, (first + 1) % 12, Overlap(matrix, *points, 50)))
    (piece,) = lay_out(tiles, joins)
    assert len(piece.joins) == 12
    assert worst_error(piece, tiles, np.column_stack([true.real, true.imag])) < 1


def test_eye_motion_is_taken_out_of_a_seam(eye):
    y, x = np.indices((400, 400), np.float32)
    wavy = cv2.remap(eye, x + 250 + 3 * np.sin(y / 45), y, cv2.INTER_CUBIC)
    (piece,) = stitched([tile_of(eye[:400, :400]), tile_of(wavy)])
    rows = np.arange(30.0, 370)
    there = piece.warps[1].forward(np.column_stack([70 - 3 * np.sin(rows / 45), rows]))
    assert np.abs(piece.warps[0].forward(np.column_stack([np.full(340, 320), rows])) - there).max() < 1


def test_a_mistyped_position_does_not_misplace_a_tile_and_the_rest_give_the_centre(eye):
    cut = list(cut_tiles([eye], Tiling(tile_px=240, tile_overlap=0.3), 4))
    aims = [tuple((each.aim - (100, 700)) * (-1, 1) / 600) for each in cut]
    aims[5] = (9, 9)
    (piece,) = stitched(tiles := [tile_of(*each.pixels, nominal=aim) for each, aim in zip(cut, aims, strict=True)])
    assert worst_error(piece, tiles, [each.centre for each in cut]) < 2.5
    shift = np.mean(centres(piece, tiles) - [complex(*each.centre) for each in cut])
    assert abs(complex(*nominal_centres(tiles, [piece])[1]) - shift - (100 + 700j)) < 30


def test_one_row_of_tiles_cannot_say_on_which_side_the_centre_lies(eye):
    tiles = [tile_of(eye[:300, 200 * at :][:, :300], nominal=(at, 2)) for at in range(3)]
    assert nominal_centres(tiles, stitched(tiles)) == {}


def test_the_chen_tiles_join_in_any_order(data):
    paths = sorted(data.glob("chen2016/aoslo/*confocal*.tif"))
    pairs = [[path, path.with_name(path.name.replace("confocal", "split_det"))] for path in paths]
    tiles, steps = [tile_of(*(aocones.read_image(path).pixels for path in pair)) for pair in pairs], []
    for order in list(permutations(range(5)))[::37]:
        (piece,) = stitched(shuffled := [tiles[at] for at in order])
        corners = [
            piece.warps[order.index(at)].forward(tile.centre[None])[0] - tile.centre for at, tile in enumerate(tiles)
        ]
        steps.append(np.diff(corners, axis=0))
        assert len(shuffled) == len(piece.warps)
    assert np.ptp(steps, axis=0).max() < 1.5
    # Measured with SIFT, which allows for no shear.
    assert steps[0] == pytest.approx(np.array([(278, -20), (428, -99), (436, 56), (414, 119)]), abs=8)


def test_the_six_canon_tiles_join_and_only_with_their_neighbours(data):
    paths = sorted(data.glob("chen2016/canon*/*.tif"), key=lambda path: path.name.partition("--")[2])
    (piece,) = stitched(tiles := [tile_of(aocones.read_image(path).pixels) for path in paths])
    assert np.diff(centres(piece, tiles)).real == pytest.approx([610] * 5, abs=12)
    assert {abs(join.first - join.second) for join in piece.joins} == {1}


@pytest.mark.parametrize("pattern", ["chen2016/aoslo/*split*0071*", "nih2021/2050R*", "chen2016/canon/*063063*"])
def test_tiles_cut_from_real_images_join_rightly_or_not_at_all(data, pattern):
    pixels = aocones.read_image(next(data.glob(pattern))).pixels
    cut = list(cut_tiles([pixels], Tiling(tile_px=200, tile_overlap=0.35, turn_degrees=3, noise=0.3), 0))
    (piece,) = stitched(tiles := [tile_of(*each.pixels) for each in cut])
    assert worst_error(piece, tiles, [each.centre for each in cut]) < 2.5
    apart = [
        pair for pair in combinations(range(len(cut)), 2) if np.ptp([cut[at].centre for at in pair], axis=0).max() > 215
    ]
    assert not any(find_joins([tiles[first], tiles[second]]) for first, second in apart[::5])
