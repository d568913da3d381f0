"""The widgets in a real napari window. `test_widgets.py` runs these tests on a virtual display."""

import gc
import threading
import time

import napari
import numpy as np
import pytest
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import QApplication
from scipy.spatial import KDTree

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

# napari's own models use this.
pytestmark = pytest.mark.filterwarnings("ignore:`json_encoders` is deprecated")
_PATIENCE_S = 120
"""Only so that a fault ends the test."""


def run_until(condition):
    give_up = time.monotonic() + _PATIENCE_S
    while not condition():
        assert time.monotonic() < give_up
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.002)


def make_canvas_current(widget):
    """Imported late, since importing napari's models warns."""
    from aocones.napari.widgets import make_canvas_current

    make_canvas_current(widget)


def is_detecting():
    return any(thread.name == "aocones detection" for thread in threading.enumerate())


class Gated:
    """Pixels that any thread but the window's must wait for, until `gate` is set."""

    def __init__(self, pixels):
        self.pixels, self.gate, self.reached = pixels, threading.Event(), threading.Event()
        self.shape, self.dtype, self.ndim, self.size = pixels.shape, pixels.dtype, pixels.ndim, pixels.size

    def __getitem__(self, key):
        if threading.current_thread() is not threading.main_thread():
            self.reached.set()
            assert self.gate.wait(_PATIENCE_S)
        return self.pixels[key]


@pytest.fixture(scope="module")
def window():
    viewer = napari.Viewer()
    # napari collects garbage whenever it removes a layer.
    gc.freeze()
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(window, widget):
    yield window
    make_canvas_current(widget)
    window.layers.clear()


@pytest.fixture
def widget(window):
    widget = window.window.add_plugin_dock_widget("aocones", "Detect cones")[1]
    widget.scale.clear()
    widget.model.clear()
    return widget


def detect(widget):
    widget.button.click()
    run_until(lambda: not widget.is_running)
    return widget.result.toPlainText()


def share_found(scene, image, cones, index=()):
    """Of the true cones, placed as the image is, the share with a mark within 2 pixels."""
    truth = [image.data_to_world((*index, y, x)) for x, y in scene.points.xy]
    pixel = np.linalg.norm(np.subtract(*(image.data_to_world((*index, 0, x)) for x in (0, 1))))
    return np.mean(KDTree([cones.data_to_world(each) for each in cones.data]).query(truth)[0] < 2 * pixel)


def test_the_window_goes_on_while_the_network_runs(viewer, widget, scene, monkeypatch):
    """The network cannot finish until a timer of the window has fired three times while it runs."""
    from aocones.detection.runtime import Network

    started, ticks, released, run = threading.Event(), [], threading.Event(), Network.__call__

    def held(network, channels):
        started.set()
        assert threading.current_thread() is not threading.main_thread()
        assert released.wait(_PATIENCE_S)
        return run(network, channels)

    def tick():
        if started.is_set() and not released.is_set():
            ticks.append((widget.button.text(), widget.progress.isVisible()))
        if len(ticks) == 3:
            released.set()

    monkeypatch.setattr(Network, "__call__", held)
    (timer := QTimer()).timeout.connect(tick)
    timer.start(1)
    image = viewer.add_image(scene.image.pixels, name="<b>eye</b>")
    text = detect(widget)
    timer.stop()
    assert ticks == [("Cancel", True)] * 3
    assert share_found(scene, image, viewer.layers[-1]) > 0.95
    assert text.startswith(f"Status: ok\n{len(viewer.layers[-1].data)} cones (95%: ")
    assert "scale is unknown" in text
    assert text.endswith("<b>eye</b>")
    assert widget.layer_name.textFormat() == Qt.TextFormat.PlainText
    assert viewer.layers.selection.active is image
    viewer.add_image(scene.image.pixels)
    assert widget.result.toPlainText() == ""


def test_the_layers_follow_a_moved_and_turned_image(viewer, widget, scene, partly_blurred):
    place = {"scale": (450, 450), "units": "nm", "translate": (9e3, -4e3), "rotate": 30}
    image = viewer.add_image(partly_blurred, **place, affine=[[0, 1, 500], [-1, 0, 70], [0, 0, 1]])
    assert widget.scale.placeholderText() == "0.45, from the layer"
    text, (areas, cones) = detect(widget), viewer.layers[1:]
    assert 0.55 < share_found(scene, image, cones) < 0.75
    assert [areas.get_value(image.data_to_world(at), world=True) for at in ((70, 50), (70, 200))] == [0, 1]
    if_hidden, if_lost = (len(cones.data) / (px * 0.00045**2) for px in (np.sum(areas.data == 0), 150 * 230))
    assert f"{if_hidden:,.0f} per mm² if ungradable cones are hidden, {if_lost:,.0f} if they are lost" in text
    assert "Status: loss_or_blur" in text
    assert "of the image is ungradable" in text


def test_a_scale_without_a_unit_is_unknown_and_a_typed_one_must_agree(viewer, widget, scene):
    image = viewer.add_image(scene.image.pixels, scale=(2, 2))
    assert widget.scale.placeholderText() == "unknown"
    widget.scale.setText("0,5")
    assert "at 0.5 µm per pixel" in detect(widget)
    image.units = ("um", "um")
    assert widget.scale.placeholderText() == "2, from the layer"
    assert "two scales disagree" in detect(widget)
    for typed in ("half", "0", "nan"):
        widget.scale.setText(typed)
        assert detect(widget) == f'Error: µm per pixel must be a number above zero, not "{typed}".'
    image.scale = (1, 2)
    assert "not square" in detect(widget)


def test_the_slice_in_view_gets_the_cones(viewer, widget, scene, partly_blurred):
    stack = np.stack([partly_blurred, partly_blurred, scene.image.pixels])
    image = viewer.add_image(stack, name="eye", scale=(5, 0.5, 0.5), translate=(10, 3, 4))
    viewer.dims.set_current_step(0, 2)
    detect(widget)
    areas, cones = viewer.layers[1:]
    assert cones.name == "eye slice 2 cones (ok)"
    assert share_found(scene, image, cones, (2,)) > 0.95
    assert list(areas.data_to_world((0, 7, 9))) == list(image.data_to_world((2, 7, 9)))
    viewer.dims.order = (1, 0, 2)
    assert "last two axes" in detect(widget)
    viewer.dims.order = (0, 1, 2)


def test_a_huge_multiscale_stack_is_read_at_full_resolution(viewer, widget, monkeypatch):
    monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 100_000)
    scene = simulate(Retina(width=403, height=321), seed=2)
    stack = np.stack([scene.image.pixels[::-1], scene.image.pixels])
    image = viewer.add_image([stack, stack[:, ::2, ::2]], multiscale=True)
    viewer.dims.set_current_step(0, 1)
    assert "Status: ok" in detect(widget)
    assert viewer.layers[1].multiscale
    assert share_found(scene, image, viewer.layers[2], (1,)) > 0.95


def test_grey_in_rgb_is_counted_and_colour_or_a_bad_model_is_explained(viewer, widget, scene, tmp_path):
    grey = np.dstack([(scene.image.pixels >> 8).astype(np.uint8)] * 3)
    image = viewer.add_image(grey, rgb=True)
    detect(widget)
    assert share_found(scene, image, viewer.layers[-1]) > 0.95
    widget.model.setText(str(tmp_path))
    assert detect(widget).startswith(f"Error: {tmp_path}")
    image.data = grey // np.array([1, 2, 3], np.uint8)
    assert "Split RGB" in detect(widget)
    viewer.layers.selection.active = viewer.layers[-1]
    assert (widget.button.isEnabled(), len(viewer.layers)) == (False, 3)


@pytest.mark.parametrize("how", ["button", "layer"])
def test_cancelling_or_closing_the_layer_adds_nothing(viewer, widget, scene, how):
    image = viewer.add_image(pixels := Gated(scene.image.pixels))
    widget.button.click()
    run_until(pixels.reached.is_set)
    make_canvas_current(widget)
    widget.button.click() if how == "button" else viewer.layers.remove(image)
    pixels.gate.set()
    run_until(lambda: not widget.is_running)
    assert widget.result.toPlainText().startswith("Cancelled")
    assert len(viewer.layers) == (how == "button")


def test_closing_the_window_stops_the_detection(scene):
    viewer = napari.Viewer()
    widget = viewer.window.add_plugin_dock_widget("aocones", "Detect cones")[1]
    viewer.add_image(pixels := Gated(scene.image.pixels))
    widget.button.click()
    job = widget._running.job
    run_until(pixels.reached.is_set)
    make_canvas_current(widget)
    viewer.close()
    run_until(lambda: job.is_cancelled)
    pixels.gate.set()
    run_until(lambda: not is_detecting())
    assert (job.found, job.error, len(viewer.layers)) == (None, "", 0)


def test_browsing_a_study_keeps_other_layers(viewer, widget, scene, count, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/broken.tif").write_bytes(b"II*\0")
    folder = count({f"{number}.tif": scene.image.pixels[: 150 - number] for number in range(5)})
    viewer.add_points(name="mine", units="um")
    viewer.open(folder, plugin="aocones")
    browser = viewer.window.add_plugin_dock_widget("aocones", "Browse results")[1]
    assert browser.images.count() == 6
    browser.images.setCurrentRow(4)
    assert [layer.name for layer in viewer.layers] == ["mine", "4.tif", "4.tif areas", "4.tif cones (ok)"]
    assert f"{len(aocones.open_results(folder).cones('4.tif'))} cones" in (stored := browser.result.toPlainText())
    viewer.layers.selection.active = viewer.layers["4.tif"]
    assert detect(widget) == f"{stored}\n4.tif"
    browser.images.setCurrentRow(5)
    assert "broken.tif" in browser.result.toPlainText()
    browser.folder.setText(str(tmp_path / "in"))
    browser.folder.returnPressed.emit()
    assert "not a results folder" in browser.result.toPlainText()
