import cv2
import numpy as np
import pytest
import tifffile

import aocones


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """napari would otherwise read and write the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_CONFIG", str(tmp_path_factory.mktemp("napari") / "settings.yaml"))
        yield


@pytest.fixture(scope="session")
def partly_blurred(scene):
    """The scene's pixels, with the right third blurred, which the model calls ungradable."""
    pixels = scene.image.pixels
    return np.where(np.arange(230) < 155, pixels, cv2.GaussianBlur(pixels, (0, 0), 7))


@pytest.fixture
def count(tmp_path):
    """Saves images by name in `tmp_path / "in"`, and gives their results folder."""

    def save_and_count(images, um_per_px=0.5, **options):
        (tmp_path / "in").mkdir(exist_ok=True)
        for name, pixels in images.items():
            tifffile.imwrite(tmp_path / "in" / name, pixels)
        return aocones.count_study(tmp_path / "in", tmp_path / "out", um_per_px=um_per_px, workers=1, **options).folder

    return save_and_count
