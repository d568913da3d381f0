import pytest
import tifffile

from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate_pair


@pytest.fixture(scope="session")
def pair():
    """A confocal and a split scene with rods, in which three cones in ten are dark."""
    return simulate_pair(Retina(width=330, height=260, spacing_px=14, rods=True, dark_cones=0.3), seed=5)


@pytest.fixture
def images(pair, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name, scene in zip(("S1_Confocal_7.tif", "S1_split_det_7.tif"), pair, strict=True):
        tifffile.imwrite(folder / name, scene.image.pixels)
    return folder
