"""Writing simulated images with their true positions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from aocones.core.errors import SettingsError
from aocones.core.image import Image
from aocones.core.scale import UM_PER_DEGREE, require_positive
from aocones.core.strict import Strict, checking_settings
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.formats.images.reading import encode_tiff
from aocones.formats.points.reading import encode_points
from aocones.formats.tables.writing import Row, encode_table
from aocones.results.writer import Call, ResultsWriter
from aocones.simulation.course import Course
from aocones.simulation.retina import Retina
from aocones.simulation.scene import Scene, simulate, simulate_pair, simulate_visits
from aocones.simulation.tiles import Tiling, cut_tiles
from aocones.study.outputs import Outputs

_MANIFEST, _TILES = "manifest.csv", "tiles"
_FIRST_YEAR = 2022


class _Series(Strict):
    images: int = Field(ge=1)
    seed: int = Field(ge=0, lt=2**32)
    um_per_px: float


@dataclass(frozen=True)
class Simulation(Outputs):
    """What `simulate_study` wrote.

    Attributes:
        manifest: It lists the images and their true points, for counting, evaluating or training.
        true_counts: How many cones each image holds, or each visit.
    """

    manifest: Path
    true_counts: tuple[int, ...]


def simulate_study(
    output: AnyPath,
    *,
    modality: Literal["confocal", "split", "flood", "pair"] = "confocal",
    images: int = 1,
    seed: int = 0,
    width: int = 400,
    height: int = 400,
    um_per_px: float = 0.5,
    spacing_px: float = 10,
    spacing_growth: float = 1.15,
    fovea: bool = False,
    disorder: float = 0.25,
    dark_cones: float = 0.02,
    rods: bool = False,
    diffuse_loss: float = 0,
    patchy_loss: float = 0,
    enlargement: float = 1,
    vessels: int = 0,
    defocus: float = 0,
    noise: float = 0.08,
    split_angle: float = 0,
    tile_px: int | None = None,
    tile_overlap: float = 0.3,
    visits: int = 1,
    yearly_loss: float = 0,
    lesion_growth_px: float = 0,
    progress: Progress = no_progress,
) -> Simulation:
    """Write simulated images with their true cone positions, as `aocones simulate` does.

    Args:
        output: The folder to write.
        modality: The kind of image. "pair" is a confocal and a split image of each retina, whose points files also
            have the true classes and diameters.
        images: How many, from consecutive seeds.
        seed: The first image's. The same seed gives the same image.
        width, height: In pixels.
        um_per_px: The scale that the files state.
        spacing_px: Of healthy cones, nearest the fovea.
        spacing_growth: How many times wider the spacing is at the far side.
        fovea: Put the foveal centre in the middle.
        disorder: Of the packing, from 0 to 1.
        dark_cones: The share of cones that reflect little; in a pair, nothing.
        rods: Fill the gaps between cones with rods.
        diffuse_loss: The share of cones lost here and there.
        patchy_loss: The share of the area lost in patches.
        enlargement: Of the remaining cones, from 1 to 3.
        vessels: How many vessel shadows.
        defocus: The SD of the blur as a share of the spacing; 0.4 hides the cones.
        noise: Its SD as a share of the mosaic's.
        split_angle: In degrees clockwise; at 0, cones are bright on the right.
        tile_px: Also cut the image into tiles of this side, each with a turn, shear, tone and blur of its own. They
            are in the subfolder `tiles`, whose `manifest.csv` has their nominal and their true positions.
        tile_overlap: The share of a tile's side that its neighbour is meant to cover.
        visits: With more than one, each retina is imaged once a year, as a folder of tiles. It needs `tile_px`, and
            the manifest is then one for `run_study`.
        yearly_loss: The share of the first visit's cones that is lost here and there each year.
        lesion_growth_px: How far the edge of a round lesion moves each year, from nothing at the first visit.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The manifest of the images, and their true counts.

    Raises:
        AOConesError: If a setting is out of its range, or `output` cannot be written.
    """
    keywords = locals() | {"modality": "confocal" if modality == "pair" else modality}
    with checking_settings():
        retina = Retina.model_validate({name: keywords[name] for name in Retina.model_fields})
        series = _Series(images=images, seed=seed, um_per_px=um_per_px)
        tiling = None if tile_px is None else Tiling(tile_px=tile_px, tile_overlap=tile_overlap)
        course = Course(visits=visits, yearly_loss=yearly_loss, lesion_growth_px=lesion_growth_px)
    if course != Course() and not (tiling and course.visits > 1):
        raise SettingsError("an eye that changes needs `tile_px`, and `visits` of 2 or more")
    if tiling and ((images > 1 and course.visits == 1) or 1.3 * tiling.tile_px > min(retina.shape)):
        raise SettingsError("`tile_px` needs one image, whose `width` and `height` are at least 1.3 times as large")
    require_positive(series.um_per_px, "`um_per_px`")
    rows = list[Row]()
    with ResultsWriter(output, Call("simulate", settings=(retina, series, course))) as writer:
        for done, own_seed in enumerate(range(series.seed, series.seed + series.images), 1):
            if tiling and course.visits > 1:
                years = simulate_visits(retina, course, is_pair=modality == "pair", seed=own_seed, um_per_px=um_per_px)
                rows += _write_visits(writer, years, _kinds(retina, modality == "pair"), tiling, own_seed)
            else:
                rows += _write_images(writer, retina, modality == "pair", tiling, own_seed, um_per_px)
            progress("Simulating", done, images)
        if tiling:
            writer.drop_unwritten(_TILES, quietly=True)
        writer.write(_MANIFEST, encode_table(rows))
    counts = tuple(int(row["true_count"] or 0) for row in rows)
    return Simulation(writer.folder, writer.folder / _MANIFEST, counts, notes=writer.notes)


def _kinds(retina: Retina, is_pair: bool) -> tuple[str, ...]:
    return ("confocal", "split") if is_pair else (retina.modality,)


def _write_images(
    writer: ResultsWriter, retina: Retina, is_pair: bool, tiling: Tiling | None, seed: int, um_per_px: float
) -> list[Row]:
    """One retina's image or pair, with its true points and any tiles. Returns their rows of the manifest."""
    made = (
        simulate_pair(retina, seed=seed, um_per_px=um_per_px)
        if is_pair
        else [simulate(retina, seed=seed, um_per_px=um_per_px)]
    )
    scenes, rows = dict(zip(_kinds(retina, is_pair), made, strict=True)), list[Row]()
    for kind, scene in scenes.items():
        name, traits = f"simulated-{kind}-{seed}", scene.traits
        diameters = {} if traits.diameters_px is None else {"diameter_um": traits.diameters_px * um_per_px}
        writer.write(f"{name}.tif", encode_tiff(scene.image))
        writer.write(
            f"{name}.csv", encode_points(scene.points.xy, {"size_px": scene.sizes, **diameters}, traits.classes)
        )
        subject = f"simulated-{'pair' if is_pair else kind}-{seed}"
        row: Row = {"image": f"{name}.tif", "points": f"{name}.csv", "subject": subject}
        rows.append(row | {"um_per_px": um_per_px, "source": "simulated", "true_count": len(scene.points)})
    if tiling:
        _write_tiles(writer, _TILES, scenes, tiling, seed)
    return rows


def _write_visits(
    writer: ResultsWriter, years: Iterable[Sequence[Scene]], kinds: Sequence[str], tiling: Tiling, seed: int
) -> list[Row]:
    """One retina's folder of tiles for each year, with its true points. Returns their rows of the manifest."""
    rows: list[Row] = []
    for year, scenes in enumerate(years, _FIRST_YEAR):
        subject, first = f"simulated-{seed}", scenes[0]
        folder = f"{_TILES}/{subject}/{year}"
        _write_tiles(writer, folder, dict(zip(kinds, scenes, strict=True)), tiling, [seed, year])
        writer.write(
            f"{subject}-{year}.csv", encode_points(first.points.xy, {"size_px": first.sizes}, first.traits.classes)
        )
        row: Row = {"folder": folder, "subject": subject, "eye": "OD", "date": f"{year}-03-01"}
        rows.append(row | {"um_per_px": first.image.um_per_px, "source": "simulated", "true_count": len(first.points)})
    return rows


def _write_tiles(
    writer: ResultsWriter, folder: str, scenes: Mapping[str, Scene], tiling: Tiling, seed: int | Sequence[int]
) -> None:
    """`scenes` are the eye's, by modality. Nominal positions are in degrees from its middle, with superior as +y."""
    eye, rows = next(iter(scenes.values())).image, list[Row]()
    middle = (np.array(eye.shape[::-1]) - 1) / 2
    for video, tile in enumerate(cut_tiles([each.image.pixels for each in scenes.values()], tiling, seed), 1):
        x, y = ((tile.aim - middle) * (1, -1) * (eye.um_per_px or 1) / UM_PER_DEGREE).tolist()
        true_x, true_y = tile.centre.tolist()
        for modality, pixels in zip(scenes, tile.pixels, strict=True):
            name = f"simulated_{modality}_{video:04}.tif"
            writer.write(f"{folder}/{name}", encode_tiff(Image(pixels, um_per_px=eye.um_per_px)))
            rows.append(
                {"image": name, "x_deg": x, "y_deg": y, "true_x": true_x, "true_y": true_y, "source": "simulated"}
            )
    writer.write(f"{folder}/{_MANIFEST}", encode_table(rows))
